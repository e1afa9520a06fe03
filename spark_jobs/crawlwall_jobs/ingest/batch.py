"""One batch: leave out its duplicates, and stage its requests and rejects."""

from collections.abc import Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.lake import duplicates
from crawlwall.lake.lake import Lake
from crawlwall.lake.servers import served
from crawlwall.lake.tables import QUARANTINE, REQUESTS, Table
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.lines import Outcome
from crawlwall.model.quality import ServerProfile, SourceProfile
from crawlwall.rules.sources import Stamped
from crawlwall.settings import Settings
from crawlwall_jobs.ingest.reading import ORIGIN, on_disk, profiled, read

_ROWS_PER_TASK = 100_000
"""Fewer would only make more small files."""


class Batch(NamedTuple):
    sources: list[SourceProfile]
    servers: list[ServerProfile]
    requests: int | None = None
    rejects: int | None = None
    """The staged snapshots, where there are rows."""


def stage(
    lake: Lake, number: int, ranges: Mapping[int, range], rules: Stamped, settings: Settings
) -> Batch:
    if not any(ranges.values()):
        return Batch([], [])
    now = datetime.now(UTC)
    with ExitStack() as held:
        lines, sources = read(lake.spark, ranges, rules.rules, settings, held)
        servers, spans = served(lines)
        stored = duplicates.rivals(lake.read(REQUESTS), spans, now)
        if spans and (copies := duplicates.repeated(lines, stored)):
            lines = duplicates.flagged(lines, held.enter_context(on_disk(copies)))
            servers = served(lines).servers
            sources = profiled(lines, {source.source: source.format for source in sources})
        outcome = F.col("outcome")
        lines = lines.withColumns({"batch": F.lit(number).cast("bigint"), "stored_at": F.lit(now)})
        requests = lines.where(outcome.isin(Outcome.KEPT.value, Outcome.FILTERED.value))
        requests = requests.withColumns(
            {"filtered": outcome == Outcome.FILTERED.value, "rule_set": F.lit(rules.stamp)}
        ).drop("line", "outcome", "reason", "text")
        rejects = lines.where(outcome == Outcome.QUARANTINED.value)
        rejects = rejects.select("reason", "text", "batch", "stored_at", "source", *ORIGIN)
        return Batch(
            sources,
            servers,
            _staged(lake, REQUESTS, requests, sum(s.kept + s.filtered for s in sources)),
            _staged(lake, QUARANTINE, rejects, sum(s.quarantined for s in sources)),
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
