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
