"""The reports of simulated requests, worked out in plain Python from what each visitor did."""

import json
from collections import Counter, defaultdict
from datetime import datetime
from ipaddress import ip_network
from urllib.parse import parse_qs

from crawlwall.model.crawler_list import by_word
from crawlwall_cli.simulator import site
from crawlwall_cli.simulator.formats.details import connections, millis_taken
from crawlwall_cli.simulator.visitors import KINDS

STEPS = ("query", "passenger", "booking", "payment")
ROBOTS = ("monitor", "feed-reader", "git", "api-client")
_PAGES = {
    site.DOMESTIC_QUERY: ("query", "domestic"),
    site.INTERNATIONAL_QUERY: ("query", "international"),
    "/passenger.html": ("passenger", None),
    site.DOMESTIC_BOOKING: ("booking", "domestic"),
    site.INTERNATIONAL_BOOKING: ("booking", "international"),
    "/pay.html": ("payment", None),
}
_FILTERED = (".html", ".css", ".js", ".png", ".jpg", ".webp", ".svg", ".ico", ".woff2")


def key_of(client):
    return str(ip_network(f"{client}/64", strict=False)) if ":" in client else client


def day_of(request):
    return datetime.fromtimestamp(request.time_ms // 1000, site.ZONE).date()


def form_of(request):
    return json.loads(parse_qs(request.body)["json"][0]) if request.body.startswith("json=") else {}


def cookies_of(request):
    return dict(pair.split("=") for pair in request.cookie.split("; ") if pair)


class Truth:
    def __init__(self, requests):
        self.requests = requests
        times = defaultdict(list)
        for request in requests:
            if KINDS[request.kind].is_crawler:
                times[key_of(request.client)].append(request.time_ms)
        self.decided = {key: (each[0] - 1, each[-1] + 1) for key, each in times.items()}
        """For each crawler's key, the milliseconds between which it is to be under a decision."""
        self.steps = list(self._steps())

    def visitor(self, request):
        if KINDS[request.kind].is_crawler:
            return "stopped"
        if request.kind == "googlebot":
            return "verified"
        listed = request.kind in ROBOTS and any(word in request.user_agent for word in by_word())
        return "declared" if listed else "people"

    def side(self, request):
        return "people" if self.visitor(request) == "people" else "crawlers"

    def traffic(self):
        sums = defaultdict(lambda: [0, 0, 0, 0])
        for r in self.requests:
            row = sums[day_of(r), self.visitor(r)]
            row[:] = (
                row[0] + 1,
                row[1] + r.size,
                row[2] + millis_taken(r),
                max(row[3], connections(r)),
            )
        return {key: tuple(row) for key, row in sums.items()}

    def funnel(self):
        sessions = defaultdict(list)
        for step in self.steps:
            sessions[day_of(step["request"]), step["session"]].append(step)
        reached = Counter()
        for (day, _), taken in sessions.items():
            furthest = max(STEPS.index(step["name"]) for step in taken)
            for split in taken[-1]["splits"]:
                for name in STEPS[: furthest + 1]:
                    reached[day, *split, self.side(taken[0]["request"]), name] += 1
        return dict(reached)

    def demand(self):
        """Queries, bookings, payments, clients, their active minutes, and the busiest of those."""
        groups = defaultdict(list)
        for step in self.steps:
            if step["name"] in ("query", "booking"):
                for split in step["splits"]:
                    groups[day_of(step["request"]), *split, self.side(step["request"])].append(step)
        found = {}
        for key, taken in groups.items():
            queries = [step["request"] for step in taken if step["name"] == "query"]
            minutes = Counter((key_of(r.client), r.time_ms // 60_000) for r in queries)
            found[key] = (
                len(queries),
                len(taken) - len(queries),
                sum(step["paid"] for step in taken),
                len({client for client, _ in minutes}),
                len(minutes),
                max(minutes.values(), default=0),
            )
        return found

    def routes(self):
        queries = (step["request"] for step in self.steps if step["name"] == "query")
        named = ((r, form_of(r)) for r in queries)
        return self._most((r, f"{f['depcity']} → {f['arrcity']}") for r, f in named if f)

    def pages(self):
        paths = ((r, r.target.partition("?")[0]) for r in self.requests)
        return self._most((r, path) for r, path in paths if not path.endswith(_FILTERED))

    def holders(self):
        """By day, scope and unmasked key."""
        counts = defaultdict(list)
        for step in self.steps:
            if step["name"] == "booking":
                r = step["request"]
                network = ip_network(f"{r.client}/{48 if ':' in r.client else 16}", strict=False)
                keys = {
                    "user": cookies_of(r).get("userId4logCookie"),
                    "contact": form_of(r)["mobile"],
                    "network": str(network),
                }
                for scope, key in keys.items():
                    if key:
                        counts[day_of(r), scope, key].append(step["paid"])
        return {k: (len(v), sum(v)) for k, v in counts.items() if len(v) >= max(3, 4 * sum(v))}

    def _most(self, named):
        counts = defaultdict(lambda: defaultdict(Counter))
        for request, name in named:
            counts[day_of(request)][name][self.side(request)] += 1
        return {
            (day, name): (sides["crawlers"], sides["people"])
            for day, names in counts.items()
            for name, sides in sorted(names.items(), key=lambda n: (-n[1]["crawlers"], n[0]))[:100]
            if sides["crawlers"]
        }

    def _steps(self):
        tags, unpaid = defaultdict(dict), defaultdict(list)
        for r in self.requests:
            if r.target not in _PAGES:
                continue
            name, flight = _PAGES[r.target]
            session = cookies_of(r).get("JSESSIONID") or (key_of(r.client), r.user_agent)
            travel = (
                "round-trip" if "d2=" in r.referer else "one-way" if "d1=" in r.referer else None
            )
            # A day's sessions begin at its midnight.
            known = tags[day_of(r), session]
            known |= {k: v for k, v in {"flight": flight, "travel": travel}.items() if v}
            values = {group: known.get(group, "(none)") for group in ("flight", "travel")}
            splits = [("", ""), *values.items(), ("*", ", ".join(values.values()))]
            step = {"request": r, "name": name, "session": session, "splits": splits, "paid": False}
            if name == "booking":
                unpaid[session].append(step)
            elif name == "payment" and unpaid[session]:
                unpaid[session].pop()["paid"] = True
            yield step
