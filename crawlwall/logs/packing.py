"""Compressed and UTF-16 files, known by their first bytes and never by their names."""

import bz2
import codecs
import lzma
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO, cast

import pyarrow as pa
from isal import igzip, isal_zlib

from crawlwall.model.errors import CrawlwallError

BLOCK_BYTES = 1024 * 1024

MAGIC = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # pzstd begins with a skippable frame.
    b"\xfd7zXZ\0": "xz",
    **{b"BZh%d1AY&SY" % level: "bzip2" for level in range(1, 10)},
    **{b"BZh%d\x17rE8P\x90" % level: "bzip2" for level in range(1, 10)},  # Of an empty file.
}
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ERRORS = (EOFError, OSError, lzma.LZMAError, cast("type[Exception]", isal_zlib.error))


class DamagedArchive(CrawlwallError):
    """A compressed file is cut short or corrupt."""


def packing_of(file: BinaryIO) -> str | None:
    start = os.pread(file.fileno(), 10, 0)
    return next((name for magic, name in MAGIC.items() if start.startswith(magic)), None)


def is_plain(file: BinaryIO) -> bool:
    """Whether offsets in the file are offsets in its content."""
    return not packing_of(file) and os.pread(file.fileno(), 2, 0) not in _UTF16


def unpacked(file: BinaryIO, source: str, step: int = BLOCK_BYTES) -> Iterator[bytes]:
    """An unbuffered file's content, decompressed, and as UTF-8 if it was saved as UTF-16."""
    packing = packing_of(file)
    file.seek(0)
    try:
        # A file object of its own, because Arrow closes the one it is given.
        with open(file.fileno(), "rb", closefd=False) as raw:
            chunks = _chunks(raw, packing, step)
            first = next(chunks, b"")
            chunks = chain([first], chunks)
            if first.startswith(_UTF16):
                chunks = map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace"))
            yield from chunks
    except _ERRORS as error:
        if not packing or getattr(error, "errno", None):
            raise
        cut = isinstance(error, EOFError) or "Truncated" in str(error)
        raise DamagedArchive(
            f"{source}: this {packing} archive is {'truncated' if cut else 'corrupt'}. "
            "Copy it again, or unpack what is left of it and give that"
        ) from None


def _chunks(file: BinaryIO, packing: str | None, step: int) -> Iterator[bytes]:
    match packing:
        case "gzip":
            read = igzip.open(file).read  # type: ignore[no-untyped-call]
        case "zstd":
            # The `zstandard` package ends a truncated frame without a word.
            read = pa.CompressedInputStream(file, "zstd").read
        case "bzip2":
            return _streams(file, bz2.BZ2Decompressor, step)
        case "xz":
            return _streams(file, lzma.LZMADecompressor, step)
        case _:
            read = file.read
    return iter(partial(read, step), b"")


def _streams(
    file: BinaryIO, new: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor], step: int
) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` take a damaged later stream for the end of the file."""
    data = b""
    while data := data or file.read(step):
        # Zeros between streams are padding.
        if not (data := data.lstrip(b"\0")):
            continue
        decoder = new()
        while not decoder.eof:
            if decoder.needs_input and not (data := data or file.read(step)):
                raise EOFError
            if chunk := decoder.decompress(data, step):
                yield chunk
            data = b""
        data = decoder.unused_data
