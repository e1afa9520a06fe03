"""The reports over a range of days, as tables for a page and for its CSV files alike."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum, auto
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, case, func, select

from crawlwall.lake.run_tables import runs
from crawlwall.reports.daily import tables
from crawlwall.reports.daily.steps import EVERYTHING, MOST_LISTED
from crawlwall.reports.daily.tables import COST, CRAWLERS, PEOPLE, VISITORS

Row = tuple[Any, ...]


class Unit(StrEnum):
    TEXT = auto()
    LOG = auto()
    """Text that a visitor may have chosen."""
    COUNT = auto()
    BYTES = auto()
    SECONDS = auto()
    SHARE = auto()
    RATIO = auto()


class Sheet(NamedTuple):
    columns: dict[str, Unit]
    rows: list[Row]

    def column(self, name: str) -> list[Any]:
        place = list(self.columns).index(name)
        return [row[place] for row in self.rows]


@dataclass(frozen=True)
class Range:
    connection: Connection
    site: str
    first: date
    last: date

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(n) for n in range((self.last - self.first).days + 1)]

    def sums(
        self, table: Table, by: str, *values: Any, order: Any = None, **equal: str
    ) -> list[Row]:
        """Grouped `by` columns. A value is an aggregate, or the name of a column to sum."""
        keys = [table.c[name] for name in by.split()]
        summed = (func.sum(table.c[v]) if isinstance(v, str) else v for v in values)
        # Day by day, MySQL seeks to the site's rows. Over a range it would read every site's.
        query = select(*keys, *summed).where(table.c.day.in_(self.days), table.c.site == self.site)
        query = query.where(*(table.c[name] == value for name, value in equal.items()))
        query = query.group_by(*keys)
        if order is not None:
            query = query.order_by(order.desc(), *keys).limit(MOST_LISTED)
        found = self.connection.execute(query)
        return [(*row[: len(keys)], *(int(n or 0) for n in row[len(keys) :])) for row in found]


def traffic(span: Range, by: str) -> Sheet:
    """By `day` or by `server`."""
    t = tables.traffic.c
    requests = (_of(t.visitor == name, t.requests) for name in VISITORS)
    theirs = (_of(t.visitor != PEOPLE, t[name]) for name in ("bytes", "duration_ms"))
    values = (*requests, "refused", func.max(t.peak_connections), "bytes", "timed", "duration_ms")
    order = None if by == "day" else func.sum(t.requests)
    rows = []
    for key, *counts, refused, peak, size, timed, ms, their_size, their_ms in span.sums(
        tables.traffic, by, *values, *theirs, order=order
    ):
        share, times = (
            _ratio(sum(counts[1:]), sum(counts)),
            (_seconds(n, timed) for n in (ms, their_ms)),
        )
        rows.append((key, *counts, refused, share, peak or None, size, their_size, *times))
    columns = {
        by.title(): Unit.TEXT if by == "day" else Unit.LOG,
        **_counts(*map(str.title, VISITORS), "Refused"),
        "Crawlers' share": Unit.SHARE,
        "Peak connections": Unit.COUNT,
        **dict.fromkeys(("Bytes", "Crawlers' bytes"), Unit.BYTES),
        **dict.fromkeys(("Server time", "Crawlers' time"), Unit.SECONDS),
    }
    return Sheet(columns, rows)


def cost(span: Range, by: str) -> Sheet:
    """By any of `category`, `operator` and `crawler`."""
    found = span.sums(tables.crawlers, by, *COST, order=func.sum(tables.crawlers.c.requests))
    columns = dict.fromkeys(map(str.title, by.split()), Unit.TEXT) | _counts("Requests", "Refused")
    rows = [
        (*(cell if cell != "" else None for cell in row), _seconds(ms, timed))
        for *row, timed, ms in found
    ]
    return Sheet(columns | {"Bytes": Unit.BYTES, "Server time": Unit.SECONDS}, rows)


def funnel(span: Range, tag: str) -> Sheet:
    position = func.max(tables.funnel.c.position)
    found = span.sums(tables.funnel, "tag_value visitor step", "sessions", position, tag=tag)
    steps = list(dict.fromkeys(row[2] for row in sorted(found, key=lambda row: row[4])))
    reached: defaultdict[Row, list[int]] = defaultdict(lambda: [0] * len(steps))
    for value, visitor, step, sessions, _ in found:
        reached[value or "all", visitor][steps.index(step)] = sessions
    rows = [
        (*key, *counts, _ratio(counts[-1], counts[0])) for key, counts in sorted(reached.items())
    ]
    columns = dict.fromkeys(("Tag", "Visitors"), Unit.TEXT)
    columns |= _counts(*(f"{n}. {step}" for n, step in enumerate(steps, 1)))
    return Sheet(columns | {"Conversion": Unit.SHARE}, rows)


def look_to_book(span: Range, by: str, tag: str = EVERYTHING, *, of_orders: bool = False) -> Sheet:
    """By `day` or by `tag_value`. Orders have no tags."""
    source = tables.orders if of_orders else tables.demand
    which = {} if of_orders else {"tag": tag}

    def split(table: Table, name: str, **equal: str) -> dict[Any, Row]:
        people = _of(table.c.visitor == PEOPLE, table.c[name])
        return {key: tuple(pair) for key, *pair in span.sums(table, by, name, people, **equal)}

    looks, books = split(tables.demand, "looks", tag=tag), split(source, "bookings", **which)
    rows = []
    for key in sorted(looks.keys() | books.keys()):
        (seen, own_seen), (made, own_made) = (each.get(key, (0, 0)) for each in (looks, books))
        rows.append(
            (
                key or "all",
                seen,
                made,
                _ratio(seen, made),
                own_seen,
                own_made,
                _ratio(own_seen, own_made),
            )
        )
    columns = {"Day" if by == "day" else "Tag": Unit.TEXT, **_counts("Looks", "Bookings")}
    columns |= {"With crawlers": Unit.RATIO, **_counts("People's looks", "People's bookings")}
    return Sheet(columns | {"Without crawlers": Unit.RATIO}, rows)


def frequency(span: Range, by: str, tag: str = EVERYTHING) -> Sheet:
    """By `day` or by `tag_value`. A client counts once for each day on which it came."""
    values = ("queries", "clients", "minutes", func.max(tables.demand.c.peak))
    found = span.sums(tables.demand, f"{by} visitor", *values, tag=tag)
    rows = [
        (
            key or "all",
            visitor,
            queries,
            clients,
            _ratio(queries, clients),
            _ratio(queries, minutes),
            peak,
        )
        for key, visitor, queries, clients, minutes, peak in sorted(found)
        if queries and (by != "day" or visitor == CRAWLERS)
    ]
    columns = dict.fromkeys(("Day" if by == "day" else "Tag", "Visitors"), Unit.TEXT)
    columns |= _counts("Queries", "Client-days")
    columns |= dict.fromkeys(("Per client and day", "Per active minute"), Unit.RATIO)
    return Sheet(columns | _counts("Most in a minute"), rows)


def targets(span: Range, kind: str) -> Sheet:
    order = func.sum(tables.targets.c.crawlers)
    found = span.sums(tables.targets, "name", "crawlers", "people", order=order, kind=kind)
    rows = [(name, theirs, own, _ratio(theirs, theirs + own)) for name, theirs, own in found]
    columns = {kind.title(): Unit.LOG, **_counts("Crawlers", "People")}
    return Sheet(columns | {"Crawlers' share": Unit.SHARE}, rows)


def holders(span: Range, source: str, scope: str) -> Sheet:
    h = tables.holding.c
    unpaid = func.sum(h.bookings - h.payments)
    values = (unpaid, "bookings", "payments", func.max(h.clients), func.count())
    rows = span.sums(tables.holding, "holder", *values, order=unpaid, source=source, scope=scope)
    counts = _counts("Unpaid", "Bookings", "Paid", "Most clients in a day", "Days")
    return Sheet({scope.title(): Unit.LOG, **counts}, rows)


def bookings(span: Range, *, of_orders: bool) -> Sheet:
    table, which = (tables.orders, {}) if of_orders else (tables.demand, {"tag": EVERYTHING})
    found = span.sums(table, "day", "bookings", "payments", **which)
    rows = [(day, paid, made - paid, _ratio(paid, made)) for day, made, paid in found]
    return Sheet({"Day": Unit.TEXT, **_counts("Paid", "Unpaid"), "Share paid": Unit.SHARE}, rows)


def throughput(span: Range) -> Sheet:
    """Of ingest, for all sites and by days of UTC."""
    start, end = (
        datetime.combine(day, time(), UTC) for day in (span.first, span.last + timedelta(1))
    )
    r, day = runs.c, func.date(runs.c.started_at)
    batches = func.coalesce(func.sum(r.last_batch - r.first_batch + 1), 0)
    query = select(day, func.count(), batches, func.sum(r.messages), func.max(r.messages))
    query = query.where(r.started_at >= start, r.started_at < end).group_by(day).order_by(day)
    rows = [(each, *map(int, counts)) for each, *counts in span.connection.execute(query)]
    return Sheet(
        {"Day": Unit.TEXT, **_counts("Runs", "Batches", "Messages", "Most in a run")}, rows
    )


def _of(which: ColumnElement[bool], value: ColumnElement[Any]) -> ColumnElement[Any]:
    return func.sum(case((which, value), else_=0))


def _counts(*names: str) -> dict[str, Unit]:
    return dict.fromkeys(names, Unit.COUNT)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _seconds(milliseconds: int, timed: int) -> float | None:
    """None where the log gives no durations."""
    return milliseconds / 1000 if timed else None
