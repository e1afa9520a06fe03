"""The reports' tables, as they are today. A change here needs a migration."""

from typing import Any

from sqlalchemy import Column, MetaData, Table

FORMAT = 1
"""Raised when a figure comes to mean something else. Each day records its own."""

PEOPLE, VERIFIED, DECLARED, STOPPED = VISITORS = ("people", "verified", "declared", "stopped")
"""Who made a request. Reports about sales know only people and, for all the rest, crawlers."""
CRAWLERS = "crawlers"
OTHER = "(other)"
"""Stands for the sites or servers beyond a limit."""
PAGE, ROUTE = "page", "route"
"""Kinds of target."""
REQUESTS, ORDERS = "requests", "orders"
"""Where the bookings of a seat holder were counted."""
COST = ("requests", "refused", "bytes", "timed", "duration_ms")

metadata = MetaData()


def _table(name: str, key: str, *values: str) -> Table:
    keys: list[Column[Any]] = [Column(each, primary_key=True) for each in key.split()]
    return Table(f"report_{name}", metadata, *keys, *map(Column, " ".join(values).split()))


progress = _table("progress", "job", "state")
periods = _table("periods", "start site server", *VISITORS, "refused peak_connections")
days = _table("days", "day", "time_zone made_at changed_at first_batch orders_digest format")

traffic = _table("traffic", "day site server visitor", *COST, "peak_connections")
crawlers = _table("crawlers", "day site category operator crawler", *COST)
funnel = _table("funnel", "day site tag tag_value visitor step", "position sessions")
demand = _table(
    "demand",
    "day site tag tag_value visitor",
    "queries looks bookings payments clients minutes peak",
)
orders = _table("orders", "day site visitor", "bookings payments")
targets = _table("targets", "day site kind name", "crawlers people")
holding = _table("holding", "day site source scope holder", "bookings payments clients")

DAILY = (traffic, crawlers, funnel, demand, orders, targets, holding)
