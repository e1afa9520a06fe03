"""From ranges of offsets to cleaned lines, each accounted for."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.cleaning.clean import clean
from crawlwall.cleaning.profile import Census, Row, batch_profiles
from crawlwall.lake import servers
from crawlwall.lake.duplicates import fingerprint
from crawlwall.logs.bridge import mapped
from crawlwall.logs.formats.events import START, Events
from crawlwall.logs.messages import Layouts, as_messages, learn_layouts
from crawlwall.logs.packed import Packed, Step, as_blob
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.lines import Outcome
from crawlwall.model.quality import SourceProfile
from crawlwall.model.rule_set import RuleSet
from crawlwall.settings import Settings
from crawlwall_jobs.messages import kafka_reader, parser

_HELD = pa.schema(
    {"blob": pa.binary(), "census": pa.binary(), "fingerprints": pa.list_(pa.int64())}
)
"""A row for each batch of lines, with what is asked of it before it is written."""
_FEWEST_PER_TASK = 10_000


class Lines(NamedTuple):
    batches: Packed
    fingerprints: DataFrame
    sources: list[SourceProfile]
    served: servers.Served

    def marked(self, places: DataFrame, outcome: Outcome, now: datetime) -> Lines:
        """The same lines, where those at these partitions and offsets have another outcome."""
        batches = self.batches.then(partial(_marked, places.toArrow(), outcome))
        census = _census(now)
        rows = census.total(batches.then(census.count).collected())
        formats = {source.source: source.format for source in self.sources}
        return Lines(batches, self.fingerprints, _sources(rows, formats), servers.served(rows))


def _sources(rows: list[Row], formats: Mapping[str, str]) -> list[SourceProfile]:
    return [
        each.model_copy(update={"format": formats[each.source]}) for each in batch_profiles(rows)
    ]


def _marked(places: pa.Table, outcome: Outcome, lines: pl.DataFrame) -> pl.DataFrame:
    marks = pl.DataFrame(places).with_columns(mark=pl.lit(outcome.value))
    unmarked = pl.col("mark").is_null()
    return (
        lines.join(marks, places.column_names, "left", maintain_order="left")
        .with_columns(
            pl.when(unmarked).then(pl.col("reason", "fingerprint")),
            outcome=pl.coalesce("mark", "outcome"),
        )
        .drop("mark")
    )


def read(
    spark: SparkSession,
    ranges: Mapping[int, range],
    rules: RuleSet,
    settings: Settings,
    now: datetime,
    held: ExitStack,
) -> Lines:
    """The lines last as long as `held`."""
    key, census = settings.key_for_masking(), _census(now)

    def cleaned(part: DataFrame, layouts: Layouts) -> tuple[DataFrame, list[Row]]:
        step = partial(_cleaned, parser(layouts, rules, settings), rules, key, census)
        # The census computes them. An eager checkpoint would read them once more, to count them.
        batches = held.enter_context(on_disk(mapped(as_messages(part), step, _HELD), eager=False))
        counts = Packed(batches.select(F.col("census").alias("blob")))
        return batches, census.total(counts.collected())

    records, offsets = records_in(spark, ranges, settings), sum(map(len, ranges.values()))
    is_event = F.substring("value", 1, len(START)).eqNullSafe(F.lit(START.encode()))
    # Events first: when they are all there is, that spares a pass to learn the others' layouts.
    lines, rows = cleaned(records.where(is_event), {})
    formats = {row["source"]: Events().name for row in rows}
    if _total(rows) < offsets:
        layouts = learn_layouts(records.where(~is_event), settings)
        (others, more), known = cleaned(records.where(~is_event), layouts), _formats(layouts)
        for source in {row["source"] for row in more}:
            names = {formats.get(source), *known.get(source, ["unknown"])}
            formats[source] = ", ".join(sorted(filter(None, names)))
        lines, rows = lines.union(others), rows + more
    # A transaction's marker has an offset but no message, and retention may have taken some.
    if _total(rows) != offsets and not records.count() <= _total(rows) < offsets:
        raise CrawlwallError(
            f"cleaning made {_total(rows):,} lines of {records.count():,} messages, so none was "
            "stored. It is a fault in Crawlwall: report it"
        )
    fingerprints = lines.select(F.explode("fingerprints").alias("fingerprint"))
    batches = Packed(lines.select("blob"))
    return Lines(batches, fingerprints, _sources(rows, formats), servers.served(rows))


def _cleaned(
    parse: Step, rules: RuleSet, key: bytes, census: Census, messages: pl.DataFrame
) -> pl.DataFrame:
    lines = clean(parse(messages), rules, key)
    lines = lines.with_columns(offset="line", fingerprint=fingerprint(lines))
    return as_blob(lines).with_columns(
        census=as_blob(census.count(lines))["blob"],
        fingerprints=lines["fingerprint"].drop_nulls().implode(),
    )


def _census(now: datetime) -> Census:
    return Census(now, by=servers.keys(), also=servers.figures())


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
    return sum(row["lines"] for row in rows)
