"""Keeps erased people out of the live job's recent requests."""

from datetime import timedelta

import polars as pl
from pyspark.sql import functions as F

from crawlwall.detection.parcels import ONCE
from crawlwall.lake import erasures, naming
from crawlwall.lake.erasures import Tombstones
from crawlwall.model.durations import epoch_ms, from_micros
from crawlwall.rules.store.database import Database
from crawlwall.settings import Settings
from crawlwall_jobs.live.recent import Piece, Recent
from crawlwall_jobs.live.rows import KEPT

_MARGIN = timedelta(minutes=5)
"""A piece stays until its newest request is too old, so it holds some older ones."""


class Scrubber:
    """Without a recent erasure it costs one small query of MySQL, and none of Spark."""

    def __init__(self, settings: Settings, recent: Recent) -> None:
        self._settings, self._recent = settings, recent
        self._database = Database.at(settings.database_url(), timeout=5)
        self._tombstones: Tombstones = {}
        self._clean: set[str] = set()

    def scrub(self) -> None:
        """From the thread that judges, and before it does. Raises OutageError."""
        recent = self._recent
        tombstones = erasures.tombstones(self._database, 1000 * epoch_ms(recent.since - _MARGIN))
        if tombstones.items() - self._tombstones.items():
            self._clean = set()
        self._tombstones = tombstones
        pieces = recent.pieces
        unseen = [piece for piece in pieces if piece.name not in self._clean]
        if tombstones and unseen:
            self._rewrite(unseen)
        self._clean = {piece.name for piece in pieces}

    def close(self) -> None:
        self._database.close()

    def _rewrite(self, pieces: list[Piece]) -> None:
        last = from_micros(max(self._tombstones.values()))
        # New pieces seldom have such old requests.
        if not (old := [piece for piece in pieces if piece.oldest <= last]):
            return
        rows, key = self._recent.read(old).rows(KEPT), self._settings.key_for_masking()
        theirs = naming.erased(rows, naming.anyone_in, self._tombstones, key, F.col("time"))
        if theirs is None:
            return
        gone = pl.DataFrame(rows.where(theirs).select(ONCE, "time").toArrow())
        for piece in old:
            if len(inside := gone.filter(pl.col("time").is_between(piece.oldest, piece.newest))):
                self._recent.rewrite(piece, ~pl.col(ONCE).is_in(inside[ONCE].implode()))
