"""From Kafka's records to parsed lines. One topic may hold events and any number of other logs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from crawlwall.logs.blocks import KEPT_OF_LONG_LINE
from crawlwall.logs.bridge import mapped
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
_SAMPLED = pa.schema(
    dict.fromkeys(("stream", "category", "text"), pa.string())
    | {"line": pa.int64(), "partition": pa.int32()}
)


class Layout(NamedTuple):
    format: Format
    site: str | None = None


Layouts = Mapping[str, Layout]
"""By stream: the plain lines of one source that share a layout."""


def learn_layouts(records: DataFrame, settings: Settings) -> Layouts:
    """Each stream's layout, judged from its first lines here. One that fits none is left out."""
    place = F.row_number().over(Window.partitionBy("stream").orderBy("line", "partition"))
    lines = mapped(as_messages(records), _lines, _SAMPLED).where(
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
    messages: pl.DataFrame, layouts: Layouts, proxies: Sequence[str], headers: tuple[str, ...]
) -> pl.DataFrame:
    """One row of `parse` for each row of `as_messages`."""
    return pl.concat(
        parse(part, layout.format, trusted_proxies=proxies, site=layout.site, headers=headers)
        for layout, part in _by_layout(_lines(messages), layouts)
    )


def _by_layout(lines: pl.DataFrame, layouts: Layouts) -> Iterator[tuple[Layout, pl.DataFrame]]:
    """Lines of no known layout go with the events, where they become rejects."""
    streams = defaultdict(list)
    for stream in lines["stream"].unique():
        streams[layouts.get(stream, Layout(events.Events()))].append(stream)
    for layout, names in streams.items():
        yield layout, lines.filter(pl.col("stream").is_in(names, nulls_equal=True))


def as_messages(records: DataFrame) -> DataFrame:
    """What Python needs of Kafka's records. A long one is cut before it gets there."""
    value = F.coalesce("value", F.lit(b""))
    too_long = F.length(value) > MAX_LINE_BYTES
    return records.select(
        "topic",
        "partition",
        F.col("offset").alias("line"),
        F.col("timestamp").alias("received"),
        too_long.alias("too_long"),
        F.when(too_long, F.substring(value, 1, KEPT_OF_LONG_LINE)).otherwise(value).alias("value"),
        *(_header(name).alias(name) for name in ("host", "category")),
    )


def _lines(messages: pl.DataFrame) -> pl.DataFrame:
    """What `parse` takes, with each line's `category` and `stream`."""
    values, text = messages["value"], pl.col("text")
    try:
        texts = values.cast(pl.String)
    except pl.exceptions.ComputeError:
        texts = pl.Series([value.decode(errors="replace") for value in values])
    tagged = pl.col("host").is_not_null() | pl.col("category").is_not_null()
    labelled = pl.concat_str("host", "category", separator="/", ignore_nulls=True)
    untidy = texts.str.starts_with("\ufeff") | texts.str.ends_with("\r") | texts.str.ends_with("\n")
    lines = messages.with_columns(
        text=texts.str.strip_chars("\ufeff\r\n") if untidy.any() else texts,
        source=pl.when(tagged).then(labelled).otherwise("topic"),
    )
    # Without headers, several collectors may share the one source, so their shapes tell them apart.
    shape = pl.coalesce(
        pl.when(tagged).then(pl.lit("")),
        pl.when(text.str.starts_with("{")).then(pl.lit(" json")),
        pl.when(text.str.contains(course.START)).then(pl.lit(" course")),
        pl.lit(" text"),
    )
    return lines.with_columns(
        category=pl.coalesce("category", "topic"),
        stream=pl.when(~text.str.starts_with(events.START)).then(pl.col("source") + shape),
    ).drop("value", "host")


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
