"""From Kafka's records to parsed lines. One topic may hold events and any number of other logs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from crawlwall.logs.blocks import KEPT_OF_LONG_LINE
from crawlwall.logs.formats import course, events, w3c
from crawlwall.logs.formats.base import Format
from crawlwall.logs.formats.registry import NAMES, Recogniser
from crawlwall.logs.identify import SAMPLE_LINES
from crawlwall.logs.known_ranges import proxy_ranges
from crawlwall.logs.parse import parse
from crawlwall.model.errors import UsageError
from crawlwall.model.lines import MAX_LINE_BYTES
from crawlwall.settings import Settings

_MAX_NAME = 100
_MAX_SAMPLED = 200_000
_LONGEST_SAMPLED = 16_384


class Layout(NamedTuple):
    format: Format
    site: str | None = None


Layouts = Mapping[str, Layout]
"""By stream: the plain lines of one source that share a layout."""


def learn_layouts(records: DataFrame, settings: Settings) -> Layouts:
    """Each stream's layout, judged from its first lines here. One that fits none is left out."""
    place = F.row_number().over(Window.partitionBy("stream").orderBy("line", "partition"))
    lines = as_lines(records).where(
        F.col("stream").isNotNull() & F.length(F.trim("text")).between(1, _LONGEST_SAMPLED)
    )
    first = lines.select("stream", "category", "text", place.alias("place"))
    samples = defaultdict(list)
    for row in first.where(F.col("place") <= SAMPLE_LINES).orderBy("place").take(_MAX_SAMPLED):
        samples[row.stream, row.category].append(row.text)
    layouts = {}
    for (stream, category), sample in samples.items():
        recogniser, heading = _recogniser(category, settings)
        if match := recogniser.best([*heading, *sample]):
            layouts[stream] = Layout(match[0], settings.log_sites.get(category))
    return layouts


def check_settings(settings: Settings) -> None:
    """Refuse at the start what would otherwise fail at some later message."""
    proxy_ranges(settings.trusted_proxies)
    for category in settings.log_formats:
        _recogniser(category, settings)


def parse_messages(
    lines: pl.DataFrame, layouts: Layouts, proxies: Sequence[str], headers: tuple[str, ...]
) -> pl.DataFrame:
    """One row of `parse` for each row of `as_lines`."""
    return pl.concat(
        parse(part, layout.format, trusted_proxies=proxies, site=layout.site, headers=headers)
        for layout, part in _by_layout(lines, layouts)
    )


def _by_layout(lines: pl.DataFrame, layouts: Layouts) -> Iterator[tuple[Layout, pl.DataFrame]]:
    """Lines of no known layout go with the events, where they become rejects."""
    streams = defaultdict(list)
    for stream in lines["stream"].unique():
        streams[layouts.get(stream, Layout(events.Events()))].append(stream)
    for layout, names in streams.items():
        yield layout, lines.filter(pl.col("stream").is_in(names, nulls_equal=True))


def as_lines(records: DataFrame) -> DataFrame:
    """What `parse` takes, with each line's `category`, `stream`, `partition` and `received`."""
    value, text = F.coalesce("value", F.lit(b"")), F.col("text")
    host, category = F.col("host"), F.col("category")
    too_long = F.length(value) > MAX_LINE_BYTES
    kept = F.when(too_long, F.substring(value, 1, KEPT_OF_LONG_LINE)).otherwise(value)
    frame = records.select(
        "topic",
        "partition",
        F.col("offset").alias("line"),
        F.col("timestamp").alias("received"),
        too_long.alias("too_long"),
        F.make_valid_utf8(kept.cast("string")).alias("text"),
        _header("host").alias("host"),
        _header("category").alias("category"),
    )
    untidy = text.startswith("\ufeff") | text.endswith("\r") | text.endswith("\n")
    tagged = host.isNotNull() | category.isNotNull()
    frame = frame.withColumns(
        {
            "text": F.when(untidy, F.btrim(text, F.lit("\ufeff\r\n"))).otherwise(text),
            "source": F.when(tagged, F.concat_ws("/", host, category)).otherwise(F.col("topic")),
            "category": F.coalesce(category, "topic"),
            "tagged": tagged,
        }
    )
    # Without headers, several collectors may share the one source, so their shapes tell them apart.
    shape = (
        F.when(F.col("tagged"), "")
        .when(text.startswith("{"), " json")
        .when(text.rlike(course.START), " course")
        .otherwise(" text")
    )
    stream = F.when(~text.startswith(events.START), F.concat("source", shape))
    return frame.withColumn("stream", stream).drop("topic", "host", "tagged")


def _header(name: str) -> Column:
    place = F.array_position(F.col("headers")["key"], name).cast("int")
    value = F.get(F.col("headers")["value"], place - 1)
    return F.make_valid_utf8(F.substring(value, 1, _MAX_NAME).cast("string"))


def _recogniser(category: str, settings: Settings) -> tuple[Recogniser, list[str]]:
    """With the heading that a W3C log has only at the top of its file."""
    given = settings.log_formats.get(category)
    try:
        if given and given.startswith(w3c.DIRECTIVE):
            return Recogniser("w3c", None, settings.json_fields), [given]
        name, log_format = (given, None) if given in NAMES else (None, given)
        return Recogniser(name, log_format, settings.json_fields), []
    except UsageError as error:
        raise UsageError(f"setting log_formats, for {category}: {error}") from None
