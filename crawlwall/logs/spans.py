"""What one Spark task does: it reads surveyed spans of files into Arrow batches."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from isal.isal_zlib import crc32

from crawlwall.logs.blocks import as_arrow, split_lines, whole_lines
from crawlwall.logs.content import Content, Origin
from crawlwall.logs.packing import BLOCK_BYTES
from crawlwall.logs.plain import plain_lines

SCHEMA = "file int, line bigint, text string, too_long boolean, plain boolean"


class Cut(NamedTuple):
    """A place between two lines, and what comes before it."""

    offset: int
    lines: int
    checksum: int


class Span(NamedTuple):
    file: int
    origin: Origin
    start: Cut
    end: Cut


def read_tasks(
    tasks: Sequence[Sequence[Span]], numbers: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in numbers:
        for number in batch.column(0).to_pylist():
            yield from _evened(read_spans(tasks[number]))


def read_spans(spans: Sequence[Span]) -> Iterator[pa.RecordBatch]:
    for origin, of_file in groupby(spans, key=lambda span: span.origin):
        with closing(Content(origin)) as content:
            for span in of_file:
                line = span.start.lines + 1
                for block in whole_lines(_as_surveyed(content, span)):
                    text, too_long = split_lines(block)
                    columns = {
                        "file": as_arrow(np.full(len(text), span.file, np.int32)),
                        "line": as_arrow(np.arange(line, line + len(text), dtype=np.int64)),
                        "text": text,
                        "too_long": as_arrow(too_long),
                        "plain": as_arrow(plain_lines(text)),
                    }
                    yield pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
                    line += len(text)


def _as_surveyed(content: Content, span: Span) -> Iterator[bytes]:
    checksum = span.start.checksum
    for chunk in content.read(span.start.offset, span.end.offset):
        checksum = crc32(chunk, checksum)
        yield chunk
    if checksum != span.end.checksum:
        raise span.origin.changed()


def _evened(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Small files share a batch, since each one has a fixed cost in the JVM."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if size >= BLOCK_BYTES // 2:
            yield waiting[0] if len(waiting) == 1 else pa.concat_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_batches(waiting)
