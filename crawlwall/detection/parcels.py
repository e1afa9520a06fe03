"""Bringing a key's observations together in one Spark task.

They travel as parcels: compressed Arrow batches, each for one bucket of keys. Spark shuffles and
stores a parcel as one value, at a tenth of the cost of its rows.
"""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from crawlwall.detection.observations import (
    BITS,
    Numbers,
    Observations,
    in_order,
    is_first,
    numbered,
)
from crawlwall.logs.bridge import Batches
from crawlwall.logs.packed import deserialised, serialised

PARCELS = pa.schema(
    {"bucket": pa.int32(), "parcel": pa.binary(), "file": pa.string(), "offset": pa.int64()}
)
"""A parcel is in its row, or at an offset in a file that every task can read."""
ONCE = "once"
"""An optional column. Of the observations that agree in it, one counts."""

_COUNT = "spark.sql.shuffle.partitions"
_FEW = 300_000
_IN_A_BUCKET = 500_000
_SORTED_AT_ONCE = 250_000


def size_for(spark: SparkSession, requests: int) -> None:
    """Call it before building a query: a task holds a whole bucket in memory.

    Few requests make one bucket, which needs no shuffle.
    """
    cores = spark.sparkContext.defaultParallelism if requests > _FEW else 1
    spark.conf.set(_COUNT, cores * max(math.ceil(requests / _IN_A_BUCKET / cores), 1))


def bucket_count(spark: SparkSession) -> int:
    return int(spark.conf.get(_COUNT) or 1)


def by_network(count: int, observed: Iterable[pa.Table]) -> Batches:
    """A bucket holds whole address blocks, and so whole clients."""
    waiting: list[pa.Table] = []
    for table in chain(observed, [None]):
        waiting += [table] if table is not None else []
        if (rows := sum(map(len, waiting))) and (table is None or rows >= _SORTED_AT_ONCE):
            yield from shared_out(Observations.of(pa.concat_tables(waiting)), "network_key", count)
            waiting = []


def put_aside(parcels: Batches, file: Path) -> Batches:
    """Spark then moves only where they are."""
    with file.open("wb") as output:
        for row in chain.from_iterable(batch.to_pylist() for batch in parcels):
            place = {"bucket": row["bucket"], "file": str(file), "offset": output.tell()}
            output.write(row["parcel"])
            yield pa.RecordBatch.from_pylist([place], PARCELS)


def by_bucket(parcels: DataFrame, work: Callable[[Batches], Batches], out: pa.Schema) -> DataFrame:
    count = bucket_count(parcels.sparkSession)
    together = parcels.coalesce(1) if count == 1 else parcels.repartitionById(count, "bucket")
    return together.mapInArrow(lambda batches: work(iter(batches)), from_arrow_schema(out))


def each_bucket(
    parcels: DataFrame,
    work: Callable[[Observations], Batches],
    out: pa.Schema,
    among: str = "judged",
) -> DataFrame:
    """`work` gets the observations that have the sign `among`, or all if none is named."""

    def opening(batches: Batches) -> Batches:
        if seen := observations(contents(batches), among):
            yield from work(seen)

    return by_bucket(parcels, opening, out)


def shared_out(seen: Observations, key: str, count: int) -> Batches:
    """A parcel for each bucket that has some of these."""
    texts = seen.texts[key].cast(pa.binary()).to_pylist() if count > 1 else []
    of_texts = np.fromiter(map(zlib.crc32, texts), np.int64, len(texts)) % count
    buckets = of_texts[seen[key]] if texts else np.zeros(len(seen), np.int64)
    # Behind a proxy that is not trusted, every request has the same key, and none is judged.
    if len(shielded := np.flatnonzero(seen.shows("shielded"))):
        buckets[shielded] = seen.at("line", shielded) % count
    for bucket, rows in by_number(buckets):
        yield parcel(bucket, seen.only(rows).as_batch())


def by_number(numbers: Numbers) -> Iterator[tuple[int, Numbers]]:
    """Each small number that occurs, and where."""
    parts = np.split(in_order(numbers), np.bincount(numbers).cumsum())
    return ((number, rows) for number, rows in enumerate(parts) if len(rows))


def parcel(bucket: int, content: pa.RecordBatch | pa.Table) -> pa.RecordBatch:
    return pa.record_batch([[bucket], [serialised(content)], [None], [None]], PARCELS)


def contents(parcels: Batches) -> Batches:
    for batch in parcels:
        for own, file, offset in zip(batch["parcel"], batch["file"], batch["offset"], strict=True):
            with pa.BufferReader(own.as_buffer()) if own.is_valid else pa.OSFile(str(file)) as data:
                data.seek(offset.as_py() or 0)
                yield from deserialised(data)


def observations(batches: Iterable[pa.RecordBatch], among: str = "") -> Observations | None:
    """In time order. None if there are none."""
    if not (listed := list(batches)):
        return None
    table = pa.Table.from_batches(listed)
    del listed
    rows = np.argsort(table["time"].to_numpy(), kind="stable")
    if among:
        rows = rows[table["signs"].to_numpy()[rows] & BITS[among] != 0]
    if ONCE in table.column_names:
        rows = rows[is_first(numbered(table[ONCE].to_numpy()[rows]))]
        table = table.drop_columns(ONCE)
    seen = Observations({}, {})
    # A column at a time, so that the bucket is never in memory twice.
    for name in table.column_names:
        one, table = Observations.of(table.select([name])).only(rows), table.drop_columns(name)
        seen.columns |= one.columns
        seen.texts |= one.texts
    return seen
