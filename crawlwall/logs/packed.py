"""Polars batches that Spark keeps as one value each, at a tenth of the cost of their rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from crawlwall.logs.bridge import Batches, as_table, mapped
from crawlwall.logs.columns import TEXT, as_arrow

Step = Callable[[pl.DataFrame], pl.DataFrame]

BLOBS = pa.schema({"blob": pa.binary()})

_PACKING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


def as_blob(batch: pl.DataFrame) -> pl.DataFrame:
    """Each distinct text is in it once."""
    columns = {name: as_arrow(column) for name, column in batch.to_dict().items()}
    texts = {n: columns[n].dictionary_encode() for n, kind in batch.schema.items() if kind == TEXT}
    return pl.DataFrame({"blob": [serialised(pa.record_batch(columns | texts))]})


def serialised(content: pa.RecordBatch | pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, content.schema, options=_PACKING) as writer:
        writer.write(content)
    return bytes(sink.getvalue())


def deserialised(source: pa.Buffer | pa.NativeFile) -> Batches:
    return iter(pa.ipc.open_stream(source, options=_ONE_THREAD))


@dataclass(frozen=True)
class Packed:
    blobs: DataFrame
    steps: tuple[Step, ...] = ()
    """They are taken each time that the batches are read."""

    @classmethod
    def of(cls, rows: DataFrame, step: Step) -> Self:
        return cls(mapped(rows, lambda batch: as_blob(step(batch)), BLOBS))

    def then(self, step: Step) -> "Packed":
        return Packed(self.blobs, (*self.steps, step))

    def rows(self, schema: pa.Schema) -> DataFrame:
        steps = self.steps

        def each(batches: Iterable[pa.RecordBatch]) -> Batches:
            for batch in _opened(batches):
                for step in steps:
                    batch = step(batch)
                yield from as_table(batch, schema).to_batches()

        return self.blobs.mapInArrow(each, from_arrow_schema(schema))

    def collected(self) -> list[pl.DataFrame]:
        blobs = self.then(as_blob).rows(BLOBS) if self.steps else self.blobs
        return list(_opened(blobs.toArrow().to_batches()))


def _opened(batches: Iterable[pa.RecordBatch]) -> Iterator[pl.DataFrame]:
    for blob in (blob for batch in batches for blob in batch["blob"]):
        [whole] = deserialised(blob.as_buffer())
        yield pl.DataFrame(dict(zip(whole.column_names, map(_plain, whole.columns), strict=True)))


def _plain(column: pa.Array) -> pl.Series:
    if not pa.types.is_dictionary(column.type):
        return pl.Series(column)
    return pl.Series(column.dictionary).gather(pl.Series(column.indices))
