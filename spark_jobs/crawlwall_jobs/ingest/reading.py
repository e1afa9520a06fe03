"""From ranges of offsets to cleaned lines, each accounted for."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.cleaning.clean import CLEANED_FIELDS
from crawlwall.cleaning.profile import profile_batch
from crawlwall.lake.duplicates import fingerprint
from crawlwall.logs.formats.events import START, Events
from crawlwall.logs.messages import Layouts
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.ingest import combined
from crawlwall.model.quality import SourceProfile
from crawlwall.model.rule_set import RuleSet
from crawlwall.settings import Settings
from crawlwall_jobs.messages import cleaned_messages, kafka_reader, learn_layouts

ORIGIN = ("topic", "partition", "offset", "received")

_FEWEST_PER_TASK = 10_000


def read(
    spark: SparkSession,
    ranges: Mapping[int, range],
    rules: RuleSet,
    settings: Settings,
    held: ExitStack,
) -> tuple[DataFrame, list[SourceProfile]]:
    """The lines last as long as `held`."""

    def cleaned(part: DataFrame, layouts: Layouts) -> DataFrame:
        lines = cleaned_messages(spark, part, layouts, rules, settings).select(
            *(*CLEANED_FIELDS, "outcome", "reason", "text"),
            *(f"origin.{name}" for name in ORIGIN),
            fingerprint().alias("fingerprint"),
        )
        return held.enter_context(on_disk(lines))

    records, offsets = records_in(spark, ranges, settings), sum(map(len, ranges.values()))
    is_event = F.substring("value", 1, len(START)).eqNullSafe(F.lit(START.encode()))
    # Events first: when they are all there is, that spares a pass to learn the others' layouts.
    lines = cleaned(records.where(is_event), {})
    sources = [s.model_copy(update={"format": Events().name}) for s in profiled(lines, {})]
    if _total(sources) < offsets:
        layouts = learn_layouts(records.where(~is_event), settings)
        others = cleaned(records.where(~is_event), layouts)
        lines = lines.union(others)
        sources += profiled(others, _formats(layouts))
    # A transaction's marker has an offset but no message, and retention may have taken some.
    if _total(sources) != offsets and not records.count() <= _total(sources) < offsets:
        raise CrawlwallError(
            f"cleaning made {_total(sources):,} lines of {records.count():,} messages, so none was "
            "stored. It is a fault in Crawlwall: report it"
        )
    return lines, combined(sources)


def profiled(lines: DataFrame, formats: Mapping[str, str]) -> list[SourceProfile]:
    return [
        profile.model_copy(update={"format": formats.get(profile.source, "unknown")})
        for profile in profile_batch(lines, datetime.now(UTC))
    ]


def records_in(spark: SparkSession, ranges: Mapping[int, range], settings: Settings) -> DataFrame:
    ranges = {partition: offsets for partition, offsets in ranges.items() if offsets}
    topic = settings.kafka_topic
    share = sum(map(len, ranges.values())) // (4 * spark.sparkContext.defaultParallelism)
    options = {
        "assign": json.dumps({topic: list(ranges)}),
        "startingOffsets": json.dumps({topic: {n: each.start for n, each in ranges.items()}}),
        "endingOffsets": json.dumps({topic: {n: each.stop for n, each in ranges.items()}}),
        # So that one busy partition leaves no core idle.
        "maxRecordsPerPartition": str(max(share, _FEWEST_PER_TASK)),
        # Failing would jam the job while retention eats the head. The caller reports any gap.
        "failOnDataLoss": "false",
        "kafka.isolation.level": "read_committed",
        "kafka.max.poll.records": "5000",
        "kafka.receive.buffer.bytes": "-1",
    }
    return kafka_reader(spark.read, settings).options(**options).load()


@contextmanager
def on_disk(frame: DataFrame) -> Iterator[DataFrame]:
    """Computed once, and kept off the heap, whatever the size of a batch or its messages."""
    stored = frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)
    yield stored
    stored._jdf.logicalPlan().rdd().unpersist(False)


def _formats(layouts: Layouts) -> dict[str, str]:
    """By source. One without headers has a stream for each shape, named after it and a blank."""
    formats: dict[str, list[str]] = {}
    for stream, layout in sorted(layouts.items(), key=lambda item: item[1].format.name):
        for source in {stream, stream.rpartition(" ")[0]}:
            formats.setdefault(source, []).append(layout.format.name)
    return {source: ", ".join(names) for source, names in formats.items()}


def _total(sources: list[SourceProfile]) -> int:
    return sum(source.lines for source in sources)
