"""From bytes to lines, a block at a time and in bounded memory. Spark's workers import this."""

import codecs
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crawlwall.model.lines import MAX_LINE_BYTES

KEPT_OF_LONG_LINE = 1024
# Too long even after a byte-order mark and carriage returns are taken off.
SURELY_TOO_LONG = MAX_LINE_BYTES + 8
LF, CR = b"\n\r"


def aligned(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, in blocks that end at a line's end.

    The exceptions hold no line end at all: a last line without one, and parts of a line that is
    too long.
    """
    rest = b""
    for chunk in chunks:
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join((rest, memoryview(chunk)[:end]))
            rest = chunk[end:]
        else:
            rest += chunk
        if len(rest) >= SURELY_TOO_LONG:
            yield rest
            rest = b""
    if rest:
        yield rest


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks of lines that all have their line end. A line that is too long may be shortened."""
    dropping = False
    for block in aligned(chunks):
        complete = block.endswith(b"\n")
        if complete and (lines := block[block.index(b"\n") + 1 :] if dropping else block):
            yield lines
        elif not complete and not dropping:
            yield block[:SURELY_TOO_LONG] + b"\n"
        dropping = not complete


def count_lines(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == LF))


def split_lines(block: bytes) -> tuple[pa.Array, NDArray[np.bool_]]:
    """The text of each of these whole lines, and whether it is too long."""
    starts, ends = _bounds(block)
    too_long = ends - starts > MAX_LINE_BYTES
    text = block
    if too_long.any():
        keep_to = np.append(starts[too_long] + KEPT_OF_LONG_LINE, len(block))
        keep_from = np.append(0, ends[too_long])
        text = b"".join(block[start:end] for start, end in zip(keep_from, keep_to, strict=True))
    if not text.isascii():
        text = text.decode("utf-8", "backslashreplace").encode()
    if too_long.any() or len(text) != len(block):
        starts, ends = _bounds(text)
    # Lines and the gaps between them alternate in one array over the block; every other is taken.
    offsets = np.column_stack((starts, ends)).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    parts = pa.Array.from_buffers(pa.string(), offsets.size - 1, buffers)
    return parts.take(as_arrow(np.arange(0, offsets.size, 2))), too_long


def as_arrow(numbers: NDArray[np.integer] | NDArray[np.bool_]) -> pa.Array:
    """`pyarrow.array` would import pandas, which takes 0.3 s in every worker."""
    data = np.packbits(numbers, bitorder="little") if numbers.dtype == np.bool_ else numbers
    kind = pa.from_numpy_dtype(numbers.dtype)
    return pa.Array.from_buffers(kind, len(numbers), [None, pa.py_buffer(data)])


def _bounds(block: bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    data = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(data == LF)
    starts = np.append(0, ends[:-1] + 1)
    # Joining files with `cat` leaves their marks at the start of later lines.
    marked = np.ones(len(starts), np.bool_)
    for place, byte in enumerate(codecs.BOM_UTF8):
        marked &= data.take(starts + place, mode="clip") == byte
    starts += marked * len(codecs.BOM_UTF8)
    # Twice, because text that Windows converted twice ends its lines in CR CR LF.
    for _ in range(2):
        ends -= (data[ends - 1] == CR) & (ends > starts)
    return starts, ends
