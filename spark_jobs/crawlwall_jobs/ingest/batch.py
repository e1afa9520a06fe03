"""One batch: read a range of offsets, clean it, profile it, and stage its rows."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.cleaning.clean import CLEANED_FIELDS
from crawlwall.cleaning.profile import profile_batch
from crawlwall.lake import duplicates
from crawlwall.lake.lake import Lake
from crawlwall.lake.servers import served
from crawlwall.lake.tables import QUARANTINE, REQUESTS, Table
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.lines import Outcome
from crawlwall.model.quality import ServerProfile, SourceProfile
from crawlwall.rules.sources import Stamped
from crawlwall.settings import Settings
from crawlwall_jobs.messages import cleaned_messages, kafka_reader, learn_layouts

_ORIGIN = ("topic", "partition", "offset", "received")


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
    records = records_in(lake.spark, ranges, settings)
    layouts = learn_layouts(records, settings)
    cleaned = cleaned_messages(lake.spark, records, layouts, rules.rules, settings)
    cleaned = cleaned.select(
        *CLEANED_FIELDS,
        *("outcome", "reason", "text"),
        *(f"origin.{name}" for name in _ORIGIN),
        duplicates.fingerprint().alias("fingerprint"),
    )
    with ExitStack() as held:
        lines = held.enter_context(_kept(cleaned))
        servers, spans = served(lines)
        stored = duplicates.rivals(lake.read(REQUESTS), spans, now)
        if spans and (copies := duplicates.repeated(lines, stored)):
            lines = duplicates.flagged(lines, held.enter_context(_kept(copies)))
            servers = served(lines).servers
        sources = profile_batch(lines, now)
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
        )


def records_in(spark: SparkSession, ranges: Mapping[int, range], settings: Settings) -> DataFrame:
    ranges = {partition: offsets for partition, offsets in ranges.items() if offsets}
    topic = settings.kafka_topic
    options = {
        "assign": json.dumps({topic: list(ranges)}),
        "startingOffsets": json.dumps({topic: {n: each.start for n, each in ranges.items()}}),
        "endingOffsets": json.dumps({topic: {n: each.stop for n, each in ranges.items()}}),
        # Failing would jam the job while retention eats the head. The caller reports any gap.
        "failOnDataLoss": "false",
        "kafka.isolation.level": "read_committed",
        "kafka.max.poll.records": "5000",
        "kafka.max.partition.fetch.bytes": str(4 * 2**20),
        "kafka.receive.buffer.bytes": "-1",
    }
    if len(ranges) < (cores := spark.sparkContext.defaultParallelism):
        options["minPartitions"] = str(cores)
    return kafka_reader(spark.read, settings).options(**options).load()


@contextmanager
def _kept(frame: DataFrame) -> Iterator[DataFrame]:
    """Computed once, and on disk, so that a batch's size does not matter to the heap."""
    stored = frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)
    yield stored
    stored._jdf.logicalPlan().rdd().unpersist(False)


def _staged(lake: Lake, table: Table, rows: DataFrame, count: int) -> int | None:
    if not count:
        return None
    staged = lake.stage(table, rows)
    if staged.rows != count:
        raise CrawlwallError(
            f"{count:,} rows were counted for {table.name}, but {staged.rows:,} were written. "
            "They were not published; try again, and report it if it happens again"
        )
    return staged.snapshot
