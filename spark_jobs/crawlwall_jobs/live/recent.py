"""The requests of the last few minutes, as pieces that are merged and removed as they age.

On disk they cost no heap and outlive a crash. They are only a cache of Kafka: a folder that cannot
be used is emptied, and filled again from there.
"""

import hashlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from uuid import uuid4

import polars as pl
from pydantic import BaseModel, ValidationError
from pyspark.sql import SparkSession

from crawlwall.lake.folder import Folder
from crawlwall.logs.packed import Packed
from crawlwall_jobs.live.rows import KEPT

_MERGED_AT_ONCE = 6
_MOST_MERGES = 2
_MOST_MERGED_ROWS = 150_000
"""A piece takes milliseconds to open, so merging pays only while they are small."""
_AS_THEY_ARE = {"compression": "none", "parquet.enable.dictionary": "false"}


class Piece(BaseModel, frozen=True):
    name: str
    rows: int
    oldest: datetime
    newest: datetime
    size: int
    merges: int = 0


class Judged(BaseModel):
    """How far judging had come, so that a restart need not look at every key again."""

    rules: str
    closing: datetime
    pieces: frozenset[str]


class _Index(BaseModel):
    identity: str
    since: datetime
    position: datetime
    pieces: tuple[Piece, ...] = ()
    cleaning: str = ""
    policies: str = ""
    recleaned: datetime | None = None
    """When cleaning last changed."""
    judged: Judged | None = None


class Recent:
    """One thread adds pieces. Another reads, merges and removes them."""

    def __init__(
        self,
        spark: SparkSession,
        folder: Path,
        origin: str,
        since: datetime,
        shared: Folder | None = None,
    ) -> None:
        """Takes up what an earlier run left, if that read the same `origin` beyond `since`.

        `folder` holds the index, and the pieces too unless a cluster needs them in a `shared` one.
        """
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        own = Folder(spark, f"file:{folder.absolute()}")
        self._spark, self._folder = spark, shared or own
        self._file, self._lock = folder / "index.json", threading.Lock()
        # Each version of Polars may hash values differently.
        identity = hashlib.sha256(f"{KEPT} {pl.__version__} {origin}".encode()).hexdigest()
        self._index = _Index(identity=identity, since=since, position=since)
        sizes = {name: self._size(name) for name in _pieces_in(self._folder)}
        with suppress(OSError, ValidationError):
            left = _Index.model_validate_json(self._file.read_bytes())
            whole = all(sizes.get(piece.name) == piece.size for piece in left.pieces)
            if left.identity == identity and left.position > since and whole:
                self._index = left
        self._remove(list(sizes.keys() - {piece.name for piece in self.pieces}))
        if shared:
            for name in _pieces_in(own):
                own.remove(name)

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return self._index.pieces

    @property
    def since(self) -> datetime:
        """No request after this time has been let go."""
        return self._index.since

    @property
    def position(self) -> datetime:
        """Every message that Kafka received before this time has been taken in."""
        return self._index.position

    @property
    def judged(self) -> Judged | None:
        return self._index.judged

    def note(self, judged: Judged | None) -> None:
        self._change([], [], {"judged": judged})

    def read(self, pieces: Sequence[Piece]) -> Packed:
        """Batches with the columns of `KEPT`."""
        return self.named(*(piece.name for piece in pieces))

    def named(self, *names: str) -> Packed:
        reader = self._spark.read.schema("blob binary").option("__globPaths__", "false")
        return Packed(reader.parquet(*map(self._url, names)))

    def write(self, requests: Packed) -> str:
        """The name of a new piece, which counts once it is added."""
        name = f"piece-{uuid4().hex}"
        try:
            requests.repacked().write.options(**_AS_THEY_ARE).parquet(self._url(name))
        except BaseException:
            self._remove([name])
            raise
        return name

    def add(self, name: str, rows: int, oldest: datetime, newest: datetime) -> None:
        piece = Piece(name=name, rows=rows, oldest=oldest, newest=newest, size=self._size(name))
        self._change([], [piece])

    def discard(self, name: str) -> None:
        """One that was written, and not added."""
        self._remove([name])

    def rewrite(self, piece: Piece, kept: pl.Expr) -> None:
        name = self.write(self.read([piece]).where(kept))
        self._change([piece], [piece.model_copy(update={"name": name, "size": self._size(name)})])

    def adopt(self, cleaning: str, policies: str, now: datetime) -> None:
        """Take up rules, by their digests. No batch that was cleaned otherwise may be under way.

        A policy never meets requests that were cleaned for another: a lower limit on fewer
        critical pages would stop people for the pages that no longer count.
        """
        old = self._index
        recleaned = now if old.cleaning not in ("", cleaning) else old.recleaned
        if old.policies != policies and recleaned and recleaned > old.since:
            self._change(old.pieces, [], since=now)
        self._change([], [], {"cleaning": cleaning, "policies": policies, "recleaned": recleaned})

    def advance(self, position: datetime) -> None:
        self._change([], [], position=position)

    def expire(self, before: datetime) -> None:
        self._change([piece for piece in self.pieces if piece.newest < before], [], since=before)

    def merge(self, among: Sequence[Piece]) -> Piece | None:
        """Join some small pieces of like age into one, if there are enough."""
        if not (small := next(_mergeable(among), None)):
            return None
        name = self.write(self.read(small).merged())
        merged = Piece(
            name=name,
            size=self._size(name),
            rows=sum(piece.rows for piece in small),
            oldest=min(piece.oldest for piece in small),
            newest=small[-1].newest,
            merges=small[0].merges + 1,
        )
        self._change(small, [merged])
        return merged

    def _change(
        self,
        gone: Sequence[Piece],
        new: Sequence[Piece],
        values: Mapping[str, object] | None = None,
        **times: datetime,
    ) -> None:
        """The `times` only ever move on."""
        with self._lock:
            later = {name: max(time, getattr(self._index, name)) for name, time in times.items()}
            pieces = (*(piece for piece in self.pieces if piece not in gone), *new)
            index = self._index.model_copy(update={"pieces": pieces, **later, **(values or {})})
            draft = self._file.with_suffix(".new")
            draft.write_text(index.model_dump_json())
            draft.replace(self._file)
            self._index = index
        self._remove([piece.name for piece in gone])

    def _url(self, name: str) -> str:
        return f"{self._folder.url}/{name}"

    def _size(self, name: str) -> int:
        """Nothing is synced, so a power cut can leave files short."""
        return self._folder.size(name)

    def _remove(self, names: Sequence[str]) -> None:
        for name in names:
            self._folder.remove(name)


def _pieces_in(folder: Folder) -> list[str]:
    return [name for name in folder.names() if name.startswith("piece-")]


def _mergeable(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    small = [piece for piece in pieces if piece.rows * _MERGED_AT_ONCE <= _MOST_MERGED_ROWS]
    for merges in range(_MOST_MERGES):
        alike = sorted((piece for piece in small if piece.merges == merges), key=lambda p: p.newest)
        for first in range(len(alike) - _MERGED_AT_ONCE + 1):
            run = alike[first : first + _MERGED_AT_ONCE]
            # Pieces far apart in time would keep old rows for as long as new ones.
            if run[-1].newest - run[0].newest < timedelta(minutes=2):
                yield run
