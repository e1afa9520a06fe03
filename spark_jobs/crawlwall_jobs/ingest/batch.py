"""One batch: leave out duplicates and erased people, and stage its requests and rejects."""

from collections.abc import Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.lake import duplicates, naming
from crawlwall.lake.erasures import Tombstones
from crawlwall.lake.lake import Lake
from crawlwall.lake.tables import QUARANTINE, REQUESTS, Table
from crawlwall.model.durations import from_micros
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.lines import Outcome
from crawlwall.model.quality import ServerProfile, SourceProfile
from crawlwall.rules.sources import Stamped
from crawlwall.settings import Settings
from crawlwall_jobs.cluster import despite_lost_workers
from crawlwall_jobs.ingest.reading import Lines, on_disk, read

_ORIGIN = ("topic", "partition", "offset", "received")
_ROWS_PER_TASK = 100_000
"""Fewer would only make more small files."""


class Batch(NamedTuple):
    sources: list[SourceProfile]
    servers: list[ServerProfile]
    requests: int | None = None
    rejects: int | None = None
    """The staged snapshots, where there are rows."""
    erased: int = 0
    """Lines of erased people. They count as skipped."""


@despite_lost_workers
def stage(
    lake: Lake,
    number: int,
    ranges: Mapping[int, range],
    rules: Stamped,
    tombstones: Tombstones,
    settings: Settings,
    began: datetime,
) -> Batch:
    """`began` is the run's start. A time of each batch's own would need its code compiled anew."""
    if not any(ranges.values()):
        return Batch([], [])
    now = datetime.now(UTC)
    with ExitStack() as held:
        found = read(lake.spark, ranges, rules.rules, settings, began, held)
        skipped = sum(source.skipped for source in found.sources)
        if (theirs := _erased(found, tombstones, settings)) is not None:
            others = held.enter_context(on_disk(_skipping(found.frame, theirs)))
            found = found.changed_to(others, began)
        stored = duplicates.rivals(lake.read(REQUESTS), found.served.spans, now)
        if found.served.spans and (copies := duplicates.repeated(found.frame, stored)):
            flagged = duplicates.flagged(found.frame, held.enter_context(on_disk(copies)))
            found = found.changed_to(flagged, began)
        lines, sources, (servers, _) = found
        outcome = F.col("outcome")
        lines = lines.withColumns({"batch": F.lit(number).cast("bigint"), "stored_at": F.lit(now)})
        requests = lines.where(outcome.isin(Outcome.KEPT.value, Outcome.FILTERED.value))
        requests = requests.withColumns(
            {"filtered": outcome == Outcome.FILTERED.value, "rule_set": F.lit(rules.stamp)}
        ).drop("line", "outcome", "reason", "text")
        rejects = lines.where(outcome == Outcome.QUARANTINED.value)
        rejects = rejects.select("reason", "text", "batch", "stored_at", "source", *_ORIGIN)
        return Batch(
            sources,
            servers,
            _staged(lake, REQUESTS, requests, sum(s.kept + s.filtered for s in sources)),
            _staged(lake, QUARANTINE, rejects, sum(s.quarantined for s in sources)),
            erased=sum(s.skipped for s in sources) - skipped,
        )


def _erased(found: Lines, tombstones: Tombstones, settings: Settings) -> Column | None:
    """A batch of nothing but requests from after the last erasure is not searched."""
    lines, sources, (servers, _) = found
    times = [*(s.first for s in sources), *(s.first_received for s in servers)]
    latest = from_micros(max(tombstones.values(), default=0))
    if not any(s.quarantined for s in sources) and all(t > latest for t in times if t):
        return None
    # Kafka's time shows a replay whatever a server's clock said, and the request's time a resend.
    # A reject has only the first, so no reject counts as new.
    at = F.when(F.col("reason").isNull(), F.least("time", "received"))
    return naming.erased(lines, naming.anyone_in, tombstones, settings.key_for_masking(), at)


def _skipping(lines: DataFrame, which: Column) -> DataFrame:
    return lines.withColumns(
        {
            "outcome": F.when(which, Outcome.SKIPPED.value).otherwise(F.col("outcome")),
            **{name: F.when(~which, F.col(name)) for name in ("reason", "fingerprint")},
        }
    )


def _staged(lake: Lake, table: Table, rows: DataFrame, count: int) -> int | None:
    if not count:
        return None
    staged = lake.stage(table, rows, tasks=-(-count // _ROWS_PER_TASK))
    if staged.rows != count:
        raise CrawlwallError(
            f"{count:,} rows were counted for {table.name}, but {staged.rows:,} were written. "
            "They were not published; try again, and report it if it happens again"
        )
    return staged.snapshot
