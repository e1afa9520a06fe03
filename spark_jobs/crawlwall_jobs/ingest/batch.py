"""One batch: leave out duplicates and erased people, and stage its requests and rejects."""

from collections.abc import Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from crawlwall.cleaning.clean import CLEANED, FATE
from crawlwall.lake import duplicates, naming
from crawlwall.lake.erasures import Tombstones
from crawlwall.lake.lake import Lake
from crawlwall.lake.tables import QUARANTINE, REQUESTS, Table
from crawlwall.logs.packed import Packed
from crawlwall.model.durations import from_micros
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.lines import OF_REQUESTS, Outcome
from crawlwall.model.quality import ServerProfile, SourceProfile
from crawlwall.rules.sources import Stamped
from crawlwall.settings import Settings
from crawlwall_jobs.cluster import despite_lost_workers
from crawlwall_jobs.ingest.reading import Lines, read

_SEARCHED = pa.schema(
    [
        *CLEANED,
        *FATE,
        *pa.schema({"partition": pa.int32(), "offset": pa.int64()}),
        pa.field("received", pa.timestamp("us", "UTC")),
    ]
)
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
) -> Batch:
    if not any(ranges.values()):
        return Batch([], [])
    now = datetime.now(UTC)
    with ExitStack() as held:
        found = read(lake.spark, ranges, rules.rules, settings, now, held)
        skipped = sum(source.skipped for source in found.sources)
        if theirs := _erased(found, tombstones, settings):
            found = found.marked(theirs, Outcome.SKIPPED, now)
        stored = duplicates.rivals(lake.read(REQUESTS), found.served.spans, now)
        compared = found.batches.rows(duplicates.COMPARED)
        if found.served.spans and (
            copies := duplicates.repeated(found.fingerprints, compared, stored)
        ):
            found = found.marked(copies, Outcome.DUPLICATE, now)
        lines, _, sources, (servers, _) = found
        stamp = {"batch": pl.lit(number), "stored_at": pl.lit(now), "rule_set": pl.lit(rules.stamp)}
        outcome = pl.col("outcome")
        filtered = outcome == Outcome.FILTERED.value
        lines = lines.then(lambda batch: batch.with_columns(**stamp, filtered=filtered))
        requests = lines.where(outcome.is_in(OF_REQUESTS))
        rejects = lines.where(outcome == Outcome.QUARANTINED.value)
        return Batch(
            sources,
            servers,
            _staged(lake, REQUESTS, requests, sum(s.kept + s.filtered for s in sources)),
            _staged(lake, QUARANTINE, rejects, sum(s.quarantined for s in sources)),
            erased=sum(s.skipped for s in sources) - skipped,
        )


def _erased(found: Lines, tombstones: Tombstones, settings: Settings) -> DataFrame | None:
    """Their places. A batch of nothing but requests from after the last erasure is not searched."""
    lines, _, sources, (servers, _) = found
    times = [*(s.first for s in sources), *(s.first_received for s in servers)]
    latest = from_micros(max(tombstones.values(), default=0))
    if not any(s.quarantined for s in sources) and all(t > latest for t in times if t):
        return None
    # Kafka's time shows a replay whatever a server's clock said, and the request's time a resend.
    # A reject has only the first, so no reject counts as new.
    at = F.when(F.col("reason").isNull(), F.least("time", "received"))
    rows = lines.rows(_SEARCHED)
    theirs = naming.erased(rows, naming.anyone_in, tombstones, settings.key_for_masking(), at)
    return None if theirs is None else rows.where(theirs).select("partition", "offset")


def _staged(lake: Lake, table: Table, lines: Packed, count: int) -> int | None:
    if not count:
        return None
    # In the table's own order, or Spark would copy each row once more.
    rows = lines.rows(to_arrow_schema(lake.spark.createDataFrame([], table.columns).schema))
    staged = lake.stage(table, rows, tasks=-(-count // _ROWS_PER_TASK))
    if staged.rows != count:
        raise CrawlwallError(
            f"{count:,} rows were counted for {table.name}, but {staged.rows:,} were written. "
            "They were not published; try again, and report it if it happens again"
        )
    return staged.snapshot
