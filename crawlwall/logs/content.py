"""A log file's bytes, however it was packed and wherever rotation has since moved it.

Spark's workers import this module, so it imports little.
"""

import codecs
import lzma
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
from isal import igzip, igzip_lib, isal_zlib

from crawlwall.model.errors import CrawlwallError

BLOCK_BYTES = 1024 * 1024
HEAD_BYTES = 4096

MAGIC = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # pzstd begins with a skippable frame.
    b"\xfd7zXZ\0": "xz",
    **{b"BZh%d1AY&SY" % level: "bzip2" for level in range(1, 10)},
    **{b"BZh%d\x17rE8P\x90" % level: "bzip2" for level in range(1, 10)},  # Of an empty file.
}
# Arrow's readers, since `zstandard` ends a truncated frame without a word, and `bz2` drops a
# damaged later stream.
UNPACKERS: dict[str, Callable[[BinaryIO], Any]] = {
    "gzip": igzip.open,
    "zstd": lambda file: pa.CompressedInputStream(file, "zstd"),
    "bzip2": lambda file: pa.CompressedInputStream(file, "bz2"),
    "xz": lzma.open,
}


class DamagedArchive(CrawlwallError):
    """A compressed file is cut short or corrupt."""


def packing_of(file: BinaryIO) -> str | None:
    start = os.pread(file.fileno(), 10, 0)
    return next((name for magic, name in MAGIC.items() if start.startswith(magic)), None)


def is_utf16(start: bytes) -> bool:
    return start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def is_plain(file: BinaryIO) -> bool:
    """Whether offsets in the file are offsets in its content."""
    return not packing_of(file) and not is_utf16(os.pread(file.fileno(), 2, 0))


def unpacked(file: BinaryIO, source: str, step: int = BLOCK_BYTES) -> Iterator[bytes]:
    """An unbuffered file's content, decompressed, and as UTF-8 if it was saved as UTF-16."""
    packing = packing_of(file)
    file.seek(0)
    try:
        # A file object of its own, because Arrow closes the one it is given.
        with open(file.fileno(), "rb", closefd=False) as raw:
            stream = UNPACKERS[packing](raw) if packing else raw
            head = stream.read(HEAD_BYTES)
            chunks = chain([head], iter(partial(stream.read, step), b""))
            if is_utf16(head):
                yield from map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace"))
            else:
                yield from chunks
    except (EOFError, OSError, igzip_lib.IsalError, lzma.LZMAError) as error:
        if not packing or getattr(error, "errno", None):
            raise
        cut = isinstance(error, EOFError) or "Truncated" in str(error)
        raise DamagedArchive(
            f"{source}: this {packing} archive is {'truncated' if cut else 'corrupt'}. "
            "Copy it again, or unpack what is left of it and give that"
        ) from None


@dataclass(frozen=True)
class Origin:
    """A file as it was when first seen."""

    source: str
    path: Path
    identity: tuple[int, int]
    """Device and inode."""
    packing: str | None
    size: int | None
    """Of the content, when that is known without unpacking."""
    head_size: int
    head_checksum: int

    def changed(self) -> CrawlwallError:
        return CrawlwallError(
            f"{self.source}: it was removed, emptied or rewritten while being read, and no "
            "rotated copy of it lies beside it. Run again, or give a copy of the file"
        )


class Content:
    """Reads ranges of one file's content, in rising order."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._chunks: Generator[bytes] | None = None
        self._at = 0
        self._ahead = b""

    def read(self, start: int, end: int | None) -> Iterator[bytes]:
        """Exactly these bytes, or without `end` all that follow."""
        if self._chunks is None:
            self._chunks, self._at = self._from(start), start
        retried_at = None
        while end is None or self._at < end:
            chunk = self._ahead or next(self._chunks, b"")
            if not chunk:
                if end is None:
                    return
                if retried_at == self._at:
                    raise self._origin.changed()
                # `copytruncate` emptied the file under us, and the rest is in its copy.
                self._chunks, retried_at = self._from(self._at), self._at
                continue
            at, stop = self._at, len(chunk) if end is None else min(len(chunk), end - self._at)
            self._at, self._ahead = at + stop, chunk[stop:]
            if wanted := chunk[max(start - at, 0) : stop]:
                yield wanted

    def close(self) -> None:
        if self._chunks is not None:
            self._chunks.close()

    def _from(self, start: int) -> Generator[bytes]:
        source = self._origin.source
        try:
            with self._find() as file:
                if is_plain(file):
                    file.seek(start)
                    yield from iter(partial(file.read, BLOCK_BYTES), b"")
                    return
                for chunk in unpacked(file, source):
                    if start < len(chunk):
                        yield chunk[start:]
                    start = max(start - len(chunk), 0)
        except OSError as error:
            raise CrawlwallError(f"{source}: {error.strerror or error}") from None

    def _find(self) -> BinaryIO:
        origin = self._origin
        for path in self._places():
            with suppress(OSError, DamagedArchive), ExitStack() as cleanup:
                file = cleanup.enter_context(path.open("rb", buffering=0))
                head = head_of(file, origin.source)[: origin.head_size]
                if isal_zlib.crc32(head) == origin.head_checksum:
                    cleanup.pop_all()
                    return file
        raise origin.changed()

    def _places(self) -> Iterator[Path]:
        """Where the content may be: the same file under any name, then a copy or an archive."""
        path, identity = self._origin.path, self._origin.identity
        if identity_of(path) == identity:
            yield path
        with suppress(OSError):
            beside = sorted(other for other in path.parent.iterdir() if other.is_file())
            yield from sorted(beside, key=lambda other: identity_of(other) != identity)


def identity_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def head_of(file: BinaryIO, source: str) -> bytes:
    """The first bytes of the content, by which a file is known again."""
    head = b""
    for chunk in unpacked(file, source, HEAD_BYTES):
        head += chunk
        if len(head) >= HEAD_BYTES:
            break
    return head[:HEAD_BYTES]


def checksum_of(origin: Origin, size: int) -> int:
    checksum = 0
    with closing(Content(origin)) as content:
        for chunk in content.read(0, size):
            checksum = isal_zlib.crc32(chunk, checksum)
    return checksum
