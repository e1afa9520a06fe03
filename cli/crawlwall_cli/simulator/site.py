"""The made-up site: flights to search and book, and a catalogue of hotels, tours and goods."""

import json
from collections.abc import Mapping
from datetime import date, datetime, timedelta, timezone
from random import Random
from typing import NamedTuple
from urllib.parse import urlencode

HOST = "air.example"
ORIGIN = f"https://{HOST}"
SERVER = "10.0.4.21"
ZONE = timezone(timedelta(hours=8))

SECTIONS = ("hotel", "tour", "shop")
ITEMS = 8000
"""Pages in each section."""
STATIC = (
    ("/css/site.css", 48_211),
    ("/js/lib.js", 187_402),
    ("/js/site.js", 92_775),
    ("/logo.svg", 3_918),
    ("/sans.woff2", 21_564),
    ("/icons.png", 14_307),
    ("/favicon.ico", 1_150),
)
"""What a browser with an empty cache loads with its first page, and the sizes."""

DOMESTIC_QUERY = "/B2C40/query/jaxb/direct/query.ao"
INTERNATIONAL_QUERY = "/B2C40/query/jaxb/interDirect/query.ao"
DOMESTIC_BOOKING = "/B2C40/book/jaxb/direct/book.ao"
INTERNATIONAL_BOOKING = "/B2C40/book/jaxb/interDirect/book.ao"
SIGN_IN = "/login"
TRAP = "/crawlwall-trap/"
FORM = "application/x-www-form-urlencoded; charset=UTF-8"

_HOME_AIRPORTS = ("CAN", "PEK", "SHA", "SZX", "CTU", "CKG", "HGH", "XIY", "KMG", "WUH", "URC")
_FOREIGN_AIRPORTS = ("NRT", "ICN", "SIN", "BKK", "SYD", "LHR", "AMS", "LAX")


class Trip(NamedTuple):
    origin: str
    destination: str
    leaves: date
    returns: date | None

    @property
    def abroad(self) -> bool:
        return self.destination in _FOREIGN_AIRPORTS

    @property
    def page(self) -> str:
        route = f"c1={self.origin}&c2={self.destination}&d1={self.leaves}"
        if self.returns:
            return f"/select.html?t=R&{route}&d2={self.returns}"
        return f"/select.html?t=S&{route}"

    @property
    def query(self) -> str:
        return INTERNATIONAL_QUERY if self.abroad else DOMESTIC_QUERY

    @property
    def booking(self) -> str:
        return INTERNATIONAL_BOOKING if self.abroad else DOMESTIC_BOOKING

    def form(self, more: Mapping[str, str] = {}) -> str:
        """JSON inside a form field."""
        fields = {
            "depcity": self.origin,
            "arrcity": self.destination,
            "flightdate": self.leaves.isoformat().replace("-", ""),
        }
        return urlencode({"json": json.dumps({**fields, **more})})


def any_trip(random: Random, time_ms: int) -> Trip:
    origin, destination = random.sample(_HOME_AIRPORTS, 2)
    if random.random() < 0.2:
        destination = random.choice(_FOREIGN_AIRPORTS)
    leaves = datetime.fromtimestamp(time_ms // 1000, ZONE).date() + timedelta(random.randint(1, 60))
    returns = leaves + timedelta(random.randint(2, 14)) if random.random() < 0.35 else None
    return Trip(origin, destination, leaves, returns)


def popular_item(random: Random) -> int:
    """Half of all views go to an eighth of the catalogue."""
    return 1 + int(ITEMS * random.random() ** 3)


def catalogue_page(position: int) -> str:
    """The pages in the order of a site map, round and round."""
    section, item = divmod(position % (len(SECTIONS) * ITEMS), ITEMS)
    return f"/{SECTIONS[section]}/{item + 1}"


def any_phone(random: Random) -> str:
    return f"1{random.choice((38, 39, 58, 66, 77, 86, 99))}{random.randrange(10**8):08}"
