"""Functions on Polars batches, run by Spark's tasks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.pandas.functions import ArrowUDFType, arrow_udf
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type

from crawlwall.logs.columns import by_value

Batches = Iterator[pa.RecordBatch]


_ROWS_AT_ONCE, _BYTES_AT_ONCE = 50_000, 24 * 2**20
"""Parsing and cleaning have a fixed cost of some 25 ms a batch."""
_ROWS_SENT = 4_000
"""So few stay in the processor's cache on their way to the JVM."""


def as_table(batch: pl.DataFrame, schema: pa.Schema) -> pa.Table:
    return batch.select(schema.names).to_arrow().cast(schema)


def for_spark(batch: pl.DataFrame, schema: pa.Schema) -> Batches:
    for part in batch.iter_slices(_ROWS_SENT):
        yield from as_table(part, schema).to_batches()


def evened(batches: Iterable[pa.RecordBatch]) -> Iterator[pl.DataFrame]:
    """The same rows, in batches that are neither small nor huge."""
    waiting: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in chain(batches, [None]):
        if batch is not None:
            waiting.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
        if rows and (batch is None or rows >= _ROWS_AT_ONCE or size >= _BYTES_AT_ONCE):
            whole = pl.DataFrame(pa.Table.from_batches(waiting)).rechunk()
            waiting, rows, size = [], 0, 0
            yield from whole.iter_slices(2 * _ROWS_AT_ONCE)


def mapped(
    rows: DataFrame, function: Callable[[pl.DataFrame], pl.DataFrame], out: pa.Schema
) -> DataFrame:
    """Spark sends every column of `rows`, and cannot move a later filter before this."""

    def each(batches: Iterable[pa.RecordBatch]) -> Batches:
        for batch in evened(batches):
            yield from for_spark(function(batch), out)

    return rows.mapInArrow(each, from_arrow_schema(out))


def for_each[Item](
    spark: SparkSession, items: Sequence[Item], work: Callable[[Item], Batches], out: pa.Schema
) -> DataFrame:
    """A task for each item, in their order."""

    def task(batches: Iterable[pa.RecordBatch]) -> Batches:
        for batch in batches:
            for place in batch["id"].to_pylist():
                yield from work(items[place])

    places = spark.range(len(items), numPartitions=max(len(items), 1))
    return places.mapInArrow(task, from_arrow_schema(out))


def as_column(
    function: Callable[..., pl.Series], kind: pa.DataType, *inputs: Column | str
) -> Column:
    """Spark calls it for every row, also inside a `when`. No plan shows what it closes over."""

    def in_batches(*arrays: pa.Array) -> pa.Array:
        return function(*map(pl.Series, arrays)).to_arrow().cast(kind)

    return arrow_udf(in_batches, from_arrow_type(kind), ArrowUDFType.SCALAR)(*inputs)


def each_text(text: Column | str, function: Callable[[str], str | None]) -> Column:
    return as_column(lambda texts: by_value(texts, function), pa.string(), text)
