const DOMESTIC = { CAN: "Guangzhou", PEK: "Beijing", SHA: "Shanghai", CTU: "Chengdu" };
const FOREIGN = { NRT: "Tokyo", SIN: "Singapore", SYD: "Sydney", LHR: "London" };
const AIRPORTS = { ...DOMESTIC, ...FOREIGN };
const PAGE_SIZE = 8;
const ITEMS = 8000;

const query = new URLSearchParams(location.search);
const trip = {
  depcity: query.get("c1") ?? "CAN",
  arrcity: query.get("c2") ?? "PEK",
  flightdate: (query.get("d1") ?? "").replaceAll("-", ""),
};
const service = (step) =>
  `/B2C40/${step}/jaxb/${trip.arrcity in FOREIGN ? "interDirect" : "direct"}/${step}.ao`;

const pages = {
  home() {
    const options = (airports) => Object.keys(airports).map((code) => new Option(airports[code], code));
    const { c1, c2, d1 } = one("form").elements;
    c1.append(...options(DOMESTIC));
    c2.append(...options(AIRPORTS));
    c2.value = "PEK";
    d1.valueAsNumber = Date.now() + 7 * 86400e3;
  },

  async select() {
    const [from, to] = [trip.depcity, trip.arrcity].map((code) => AIRPORTS[code] ?? code);
    one("h1").textContent = `${from} to ${to} ${query.get("d1") ?? ""}`;
    for (const flight of await ask(service("query"), trip)) {
      query.set("flight", flight.number);
      const choose = make("a", { href: `/passenger.html?${query}` }, "Choose");
      addRow(flight.number, flight.leaves, flight.arrives, `¥${flight.fare}`, choose);
    }
  },

  passenger() {
    one("form").onsubmit = async (event) => {
      event.preventDefault();
      const mobile = event.target.elements.mobile.value;
      await ask(service("book"), { ...trip, flightno: query.get("flight"), mobile });
      location.assign("/pay.html");
    };
  },

  list() {
    const page = Math.max(parseInt(query.get("p")) || 1, 1);
    for (let place = 0; place < PAGE_SIZE; place++) {
      const item = (((page - 1) * PAGE_SIZE + place) % ITEMS) + 1;
      const cover = make("img", { src: `/cover/${item}`, alt: "" });
      one(".cards").append(make("a", { href: `${location.pathname}/${item}` }, cover, `Offer ${item}`));
    }
    one("[rel=next]").href = `?p=${page + 1}`;
  },

  async app() {
    setInterval(() => navigator.sendBeacon("/api/ping"), 1000);
    for (let item = 1; item <= 20; item++) {
      const { price } = await ask(`/api/price/${item}`);
      addRow(make("a", { href: `/hotel/${item}` }, `Offer ${item}`), `¥${price}`);
    }
  },
};

addEventListener("unhandledrejection", ({ reason }) => {
  one("[role=alert]").textContent = reason.message;
});
pages[one("main").dataset.page]?.();
