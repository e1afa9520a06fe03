"""Many ingest runs at a glance, and examples of what they quarantined. No Spark is needed."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, column, func, literal_column, select, table

from crawlwall.lake.run_tables import runs, sources
from crawlwall.model.quality import QualityResult

EXAMPLES = 5
"""For each reason."""
OUTCOMES = ("kept", "filtered", "quarantined", "duplicates")


class Brief(NamedTuple):
    id: str
    name: str
    started_at: datetime
    messages: int
    quarantined: int
    quality: QualityResult | None


class Example(NamedTuple):
    reason: str
    place: int
    batch: int
    stored_at: datetime
    """In UTC, without a zone."""
    source: str
    text: str


_examples = table("ingest_examples", *map(column, Example._fields))
_OF_RUNS = runs.join(sources, runs.c.id == sources.c.run)


def latest(
    connection: Connection, most: int, before: datetime | None = None, *, failed: bool = False
) -> list[Brief]:
    """Newest first."""
    rejects = select(func.sum(sources.c.quarantined)).where(sources.c.run == runs.c.id)
    heads = (runs.c[name] for name in Brief._fields[:4])
    query = select(*heads, rejects.scalar_subquery(), runs.c.quality).where(
        *([runs.c.started_at < before] if before else []), *([~runs.c.passed] if failed else [])
    )
    found = connection.execute(query.order_by(runs.c.started_at.desc()).limit(most))
    return [
        Brief._make([*head, int(count or 0), quality and QualityResult(**quality)])
        for *head, count, quality in found
    ]


def messages_since(connection: Connection, since: datetime) -> int:
    query = select(func.sum(runs.c.messages)).where(runs.c.started_at >= since)
    return int(connection.scalar(query) or 0)


def outcomes(
    connection: Connection, since: datetime, step: timedelta, steps: int
) -> dict[str, list[int]]:
    """For each outcome, the messages in each step."""
    first = since.astimezone(UTC).replace(tzinfo=None)
    seconds = func.timestampdiff(literal_column("SECOND"), first, runs.c.started_at)
    place = seconds.op("DIV")(int(step.total_seconds())).label("place")
    query = select(place, *(func.sum(sources.c[name]).label(name) for name in OUTCOMES))
    query = query.select_from(_OF_RUNS).where(runs.c.started_at >= since).group_by("place")
    found = {row["place"]: row for row in connection.execute(query).mappings()}
    return {n: [int(found[i][n]) if i in found else 0 for i in range(steps)] for n in OUTCOMES}


def rejects(connection: Connection, since: datetime) -> dict[str, Counter[str]]:
    """By reason and source, the commonest reason first."""
    query = select(sources.c.source, sources.c.rejects).select_from(_OF_RUNS)
    found: dict[str, Counter[str]] = {}
    for source, counts in connection.execute(
        query.where(runs.c.started_at >= since, sources.c.quarantined > 0)
    ):
        for reason, count in counts.items():
            found.setdefault(reason, Counter())[source] += count
    return dict(sorted(found.items(), key=lambda pair: -pair[1].total()))


def examples(connection: Connection) -> list[Example]:
    query = select(_examples).order_by(_examples.c.reason, _examples.c.place)
    return [Example(*row) for row in connection.execute(query)]


def awaiting_examples(connection: Connection, since: datetime) -> int | None:
    """The batch up to which examples were taken, if a run since has quarantined more."""
    taken = connection.scalar(select(func.max(_examples.c.batch))) or 0
    later = select(runs.c.id).select_from(_OF_RUNS).where(runs.c.started_at >= since)
    later = later.where(runs.c.first_batch > taken, sources.c.quarantined > 0)
    return taken if connection.scalar(later.limit(1)) else None


def replace_examples(connection: Connection, new: Sequence[Example], oldest: datetime) -> None:
    """Those of the new ones' reasons go, and those that the quarantine no longer holds."""
    e, limit = _examples.c, oldest.astimezone(UTC).replace(tzinfo=None)
    stale = e.reason.in_({each.reason for each in new}) | (e.stored_at < limit)
    connection.execute(_examples.delete().where(stale))
    if new:
        connection.execute(_examples.insert(), [each._asdict() for each in new])
