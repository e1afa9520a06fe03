"""From ranges of offsets to cleaned lines, each accounted for."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from crawlwall.cleaning.clean import CLEANED, FATE
from crawlwall.cleaning.profile import aggregates, batch_profiles
from crawlwall.lake import servers
from crawlwall.lake.duplicates import fingerprint
from crawlwall.logs.bridge import mapped
from crawlwall.logs.formats.events import START, Events
from crawlwall.logs.messages import Layouts, as_lines, learn_layouts
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.ingest import combined
from crawlwall.model.quality import SourceProfile
from crawlwall.model.rule_set import RuleSet
from crawlwall.settings import Settings
from crawlwall_jobs.messages import ORIGIN, cleaner, kafka_reader

_CLEANED = pa.schema([*CLEANED, *FATE, *ORIGIN])
_FEWEST_PER_TASK = 10_000


class Lines(NamedTuple):
    frame: DataFrame
    sources: list[SourceProfile]
    served: servers.Served

    @classmethod
    def of(cls, frame: DataFrame, rows: list[Row], formats: Mapping[str, str]) -> "Lines":
        sources = [
            profile.model_copy(update={"format": formats[profile.source]})
            for profile in batch_profiles(rows)
        ]
        return cls(frame, combined(sources), servers.served(rows))

    def changed_to(self, frame: DataFrame, now: datetime) -> "Lines":
        """The same lines with other outcomes."""
        formats = {source.source: source.format for source in self.sources}
        return Lines.of(frame, _profiled(frame, now), formats)


def read(
    spark: SparkSession,
    ranges: Mapping[int, range],
    rules: RuleSet,
    settings: Settings,
    now: datetime,
    held: ExitStack,
) -> Lines:
    """The lines last as long as `held`."""

    def cleaned(part: DataFrame, layouts: Layouts) -> DataFrame:
        lines = mapped(as_lines(part), cleaner(layouts, rules, settings), _CLEANED)
        # The profile computes them. An eager checkpoint would read them once more, to count them.
        stored = held.enter_context(on_disk(lines, eager=False))
        added = {"topic": F.lit(settings.kafka_topic), "offset": F.col("line")}
        return stored.withColumns({**added, "fingerprint": fingerprint()})

    records, offsets = records_in(spark, ranges, settings), sum(map(len, ranges.values()))
    is_event = F.substring("value", 1, len(START)).eqNullSafe(F.lit(START.encode()))
    # Events first: when they are all there is, that spares a pass to learn the others' layouts.
    lines = cleaned(records.where(is_event), {})
    rows = _profiled(lines, now)
    formats = {row.source: Events().name for row in rows}
    if _total(rows) < offsets:
        layouts = learn_layouts(records.where(~is_event), settings)
        others = cleaned(records.where(~is_event), layouts)
        more, known = _profiled(others, now), _formats(layouts)
        for source in {row.source for row in more}:
            names = {formats.get(source), *known.get(source, ["unknown"])}
            formats[source] = ", ".join(sorted(filter(None, names)))
        lines, rows = lines.union(others), rows + more
    # A transaction's marker has an offset but no message, and retention may have taken some.
    if _total(rows) != offsets and not records.count() <= _total(rows) < offsets:
        raise CrawlwallError(
            f"cleaning made {_total(rows):,} lines of {records.count():,} messages, so none was "
            "stored. It is a fault in Crawlwall: report it"
        )
    return Lines.of(lines, rows, formats)


def _profiled(lines: DataFrame, now: datetime) -> list[Row]:
    return aggregates(lines, now, by=servers.keys(), also=servers.figures())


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
        "kafka.max.poll.records": "1000",
        "kafka.receive.buffer.bytes": "-1",
    }
    return kafka_reader(spark.read, settings).options(**options).load()


@contextmanager
def on_disk(frame: DataFrame, *, eager: bool = True) -> Iterator[DataFrame]:
    """Computed once, and kept off the heap, whatever the size of a batch or its messages."""
    stored = frame.localCheckpoint(eager, StorageLevel.DISK_ONLY)
    yield stored
    stored._jdf.logicalPlan().rdd().unpersist(False)


def _formats(layouts: Layouts) -> dict[str, list[str]]:
    """By source. One without headers has a stream for each shape, named after it and a blank."""
    formats: dict[str, list[str]] = {}
    for stream, layout in sorted(layouts.items(), key=lambda item: item[1].format.name):
        for source in {stream, stream.rpartition(" ")[0]}:
            formats.setdefault(source, []).append(layout.format.name)
    return formats


def _total(rows: list[Row]) -> int:
    return sum(row.lines for row in rows)
