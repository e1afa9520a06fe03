"""Traffic in five-minute periods, which is fresh after each run of the detect job."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, literal_column, select
from sqlalchemy.dialects.mysql import insert

from crawlwall.reports.daily import progress
from crawlwall.reports.daily.tables import OTHER, VISITORS, periods

PERIOD = timedelta(minutes=5)
EVERY_SERVER = ""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SUMMED = (*VISITORS, "refused")
p = periods.c


class Period(NamedTuple):
    start: datetime
    people: int = 0
    verified: int = 0
    declared: int = 0
    """They name themselves as crawlers, and their addresses do not prove it."""
    stopped: int = 0
    """Under a decision at their own time, be it enforced or only observed."""
    refused: int = 0
    """Those of the stopped that nginx did refuse."""


class Served(NamedTuple):
    server: str
    people: int
    verified: int
    declared: int
    stopped: int
    refused: int
    peak_connections: int


def traffic(
    connection: Connection, site: str | None, since: datetime, until: datetime, step: timedelta
) -> list[Period]:
    """Every step from the one that holds `since`. A step is a multiple of `PERIOD`."""
    first = since - (since - _EPOCH) % step
    seconds = func.timestampdiff(literal_column("SECOND"), naive(first), p.start)
    place = seconds.op("DIV")(int(step.total_seconds())).label("place")
    query = select(place, *(func.sum(p[name]) for name in _SUMMED)).group_by("place")
    query = query.where(p.server == EVERY_SERVER, *_within(site, first, until))
    found = {number: map(int, sums) for number, *sums in connection.execute(query)}
    return [Period(first + n * step, *found.get(n, ())) for n in range(-((first - until) // step))]


def servers(
    connection: Connection, site: str | None, since: datetime, until: datetime
) -> list[Served]:
    """The busiest first."""
    query = select(p.server, *(func.sum(p[name]) for name in _SUMMED), func.max(p.peak_connections))
    query = query.where(p.server != EVERY_SERVER, *_within(site, since, until)).group_by(p.server)
    found = [Served(server, *map(int, sums)) for server, *sums in connection.execute(query)]
    return sorted(found, key=lambda each: -sum(getattr(each, name) for name in VISITORS))


def sites(connection: Connection) -> list[str]:
    named = select(p.site).distinct().where(p.server == EVERY_SERVER).order_by(p.site)
    return [site for site in connection.scalars(named) if site != OTHER]


def counted_at(connection: Connection) -> datetime | None:
    reached = progress.load(connection, progress.ROLLUP)
    return reached.at if reached.batch else None


def add(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """On top of what the periods hold, so commit it together with the progress."""
    new = insert(periods)
    sums: dict[str, Any] = {name: p[name] + new.inserted[name] for name in _SUMMED}
    sums["peak_connections"] = func.greatest(p.peak_connections, new.inserted.peak_connections)
    if rows:
        dated = [row | {"start": naive(row["start"])} for row in rows]
        connection.execute(new.on_duplicate_key_update(sums), dated)


def expire(connection: Connection, before: datetime) -> None:
    connection.execute(periods.delete().where(p.start < naive(before)))


def naive(time: datetime) -> datetime:
    """As MySQL keeps it."""
    return time.astimezone(UTC).replace(tzinfo=None)


def _within(site: str | None, since: datetime, until: datetime) -> list[ColumnElement[bool]]:
    times = [p.start >= naive(since), p.start < naive(until)]
    return times if site is None else [*times, p.site == site]
