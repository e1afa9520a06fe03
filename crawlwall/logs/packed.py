"""Polars batches that Spark keeps as one value each, which costs less than their rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from crawlwall.logs.bridge import Batches, for_spark, mapped
from crawlwall.logs.columns import TEXT, dictionary_encoded

Step = Callable[[pl.DataFrame], pl.DataFrame]

BLOBS = pa.schema({"blob": pa.binary()})

_PACKING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def as_blob(batch: pl.DataFrame) -> pl.DataFrame:
    """Each distinct text is in it once, and nothing of the raw lines that texts were cut from."""
    columns = {
        name: dictionary_encoded(column) if column.dtype == TEXT else column.to_arrow()
        for name, column in batch.to_dict().items()
    }
    return pl.DataFrame({"blob": [serialised(pa.record_batch(columns))]})


def serialised(content: pa.RecordBatch | pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, content.schema, options=_PACKING) as writer:
        writer.write(content)
    return bytes(sink.getvalue())


def deserialised(source: pa.Buffer | pa.NativeFile, places: Sequence[int] = ()) -> Batches:
    """With the columns at these places, or else all."""
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=list(places) or None)
    yield from pa.ipc.open_stream(source, options=options)


@dataclass(frozen=True)
class Packed:
    blobs: DataFrame
    steps: tuple[Step, ...] = ()
    """They are taken each time that the batches are read."""
    columns: tuple[str, ...] = ()
    """Those that are unpacked for the first step. By default all are."""
    sought: pl.Expr | None = None
    """A batch in which no row meets it is not unpacked beyond the columns that it reads."""

    @classmethod
    def of(cls, rows: DataFrame) -> Self:
        return cls(mapped(rows, as_blob, BLOBS))

    def then(self, step: Step) -> Self:
        return replace(self, steps=(*self.steps, step))

    def where(self, condition: pl.Expr) -> Self:
        return self.then(lambda batch: batch.filter(condition))

    def few(self, condition: pl.Expr) -> Self:
        """As `where`, for a condition that most batches have no row for."""
        return replace(self, sought=condition).where(condition)

    def reading(self, *columns: str) -> Self:
        return replace(self, columns=columns)

    def mapped(
        self, work: Callable[[Iterator[pl.DataFrame]], Batches], out: pa.Schema
    ) -> DataFrame:
        """`work` gets all the batches of a task."""
        opened = partial(_opened, self.steps, self.columns, self.sought)
        return self.blobs.mapInArrow(lambda blobs: work(opened(blobs)), from_arrow_schema(out))

    def rows(self, schema: pa.Schema) -> DataFrame:
        def work(batches: Iterator[pl.DataFrame]) -> Batches:
            return (each for batch in batches for each in for_spark(batch, schema))

        return self.mapped(work, schema)

    def repacked(self) -> DataFrame:
        """Blobs of what the steps leave."""
        return self.then(as_blob).rows(BLOBS) if self.steps else self.blobs

    def merged(self) -> Packed:
        """As one batch."""

        def work(batches: Iterator[pl.DataFrame]) -> Batches:
            return for_spark(as_blob(pl.concat(batches)), BLOBS)

        return Packed(replace(self, blobs=self.blobs.coalesce(1)).mapped(work, BLOBS))

    def collected(self) -> list[pl.DataFrame]:
        return [unpacked(blob) for (blob,) in self.repacked().collect()]


def unpacked(blob: bytes | pa.Buffer, columns: Sequence[str] = ()) -> pl.DataFrame:
    buffer = pa.py_buffer(blob)
    names = pa.ipc.read_schema(buffer).names if columns else []
    [whole] = deserialised(buffer, [at for at, name in enumerate(names) if name in columns])
    return pl.DataFrame(dict(zip(whole.column_names, map(_plain, whole.columns), strict=True)))


def _opened(
    steps: Sequence[Step],
    columns: Sequence[str],
    sought: pl.Expr | None,
    blobs: Iterable[pa.RecordBatch],
) -> Iterator[pl.DataFrame]:
    for blob in (blob.as_buffer() for batch in blobs for blob in batch["blob"]):
        if (
            sought is not None
            and unpacked(blob, sought.meta.root_names()).filter(sought).is_empty()
        ):
            continue
        batch = unpacked(blob, columns)
        for step in steps:
            batch = step(batch)
        yield batch


def _plain(column: pa.Array) -> pl.Series:
    if not pa.types.is_dictionary(column.type):
        return pl.Series(column)
    return pl.Series(column.dictionary).gather(pl.Series(column.indices))
