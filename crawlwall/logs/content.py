"""A log file's bytes, however it was packed and wherever rotation has since moved it.

Spark's workers import this module, so it imports little.
"""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from isal import isal_zlib

from crawlwall.logs.packing import BLOCK_BYTES, DamagedArchive, is_plain, unpacked
from crawlwall.model.errors import CrawlwallError

HEAD_BYTES = 4096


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
