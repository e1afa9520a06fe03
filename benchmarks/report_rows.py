"""Made-up report figures, as many as a busy site can have, for timing the report pages."""

from datetime import date, timedelta
from random import Random

from sqlalchemy import Connection

from crawlwall.reports.daily import store, tables
from crawlwall.reports.daily.steps import MOST_LISTED
from crawlwall.reports.daily.store import Figures

_SERVERS = 20
_CRAWLERS = 60
_STEPS = ("query", "passenger", "booking", "payment")
_FLIGHTS, _TRAVELS = ("domestic", "international"), ("one-way", "round-trip")
_SPLITS = (
    ("", ""),
    *(("flight", value) for value in _FLIGHTS),
    *(("travel", value) for value in _TRAVELS),
    *(("*", f"{flight}, {travel}") for flight in _FLIGHTS for travel in _TRAVELS),
)


def fill(connection: Connection, site: str, last: date, days: int = 366) -> None:
    for day in (last - timedelta(n) for n in range(days)):
        store.replace(connection, day, store.Basis("UTC", 1, 0), figures(day, site))
    connection.commit()


def figures(day: date, site: str) -> Figures:
    """The names in each ranking change from day to day, which is the most work for a page."""
    random = Random(day.toordinal())

    def counts(names: str, most: int) -> dict[str, int]:
        """Each is below the one before."""
        return {name: (most := random.randint(most // 3, most)) for name in names.split()}

    def cost() -> dict[str, int]:
        return (
            counts("bytes", 10**10)
            | counts("duration_ms", 10**7)
            | counts("requests timed refused", 10**5)
        )

    def names(prefix: str) -> list[str]:
        return [f"{prefix}{n}" for n in random.sample(range(20 * MOST_LISTED), MOST_LISTED)]

    splits = [
        {"tag": tag, "tag_value": value, "visitor": visitor}
        for tag, value in _SPLITS
        for visitor in (tables.PEOPLE, tables.CRAWLERS)
    ]
    rows: Figures = {
        tables.traffic: [
            {"server": f"web-{n}", "visitor": visitor, **cost(), **counts("peak_connections", 900)}
            for n in range(_SERVERS)
            for visitor in tables.VISITORS
        ],
        tables.crawlers: [
            {
                "category": f"kind {n % 9}",
                "operator": f"firm {n % 30}",
                "crawler": f"bot {n}",
                **cost(),
            }
            for n in range(_CRAWLERS)
        ],
        tables.funnel: [
            split | {"step": step, "position": position, "sessions": sessions}
            for split in splits
            for position, (step, sessions) in enumerate(counts(" ".join(_STEPS), 10**4).items())
        ],
        tables.demand: [
            split | counts("queries looks minutes clients bookings payments peak", 10**5)
            for split in splits
        ],
        tables.targets: [
            {"kind": kind, "name": name, **counts("crawlers people", 10**4)}
            for kind in (tables.PAGE, tables.ROUTE)
            for name in names(f"/{kind}/")
        ],
        tables.holding: [
            {
                "source": tables.REQUESTS,
                "scope": scope,
                "holder": name,
                **counts("bookings clients payments", 90),
            }
            for scope in ("user", "contact", "network")
            for name in names(scope)
        ],
    }
    return {table: [{"site": site, **row} for row in some] for table, some in rows.items()}
