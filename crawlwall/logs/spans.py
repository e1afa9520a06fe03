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

_BATCH_BYTES = 8 * 2**20
_BATCH_LINES = 50_000
"""Parsing and cleaning a batch has a fixed cost of some milliseconds."""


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


def read_spans(spans: Sequence[Span]) -> Iterator[pa.RecordBatch]:
    """`file`, `line`, `text` and `too_long`. Small files share a batch."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    for block in _blocks(spans):
        waiting.append(block)
        size += block.nbytes
        if size >= _BATCH_BYTES:
            yield from _evened(waiting)
            waiting, size = [], 0
    if waiting:
        yield from _evened(waiting)


def _evened(blocks: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    whole = pa.concat_batches(blocks)
    return (whole.slice(first, _BATCH_LINES) for first in range(0, len(whole), _BATCH_LINES))


def _blocks(spans: Sequence[Span]) -> Iterator[pa.RecordBatch]:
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
