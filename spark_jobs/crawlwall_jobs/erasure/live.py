"""Keeps erased people out of the live job's recent requests."""

from datetime import timedelta

from pyspark.sql import functions as F

from crawlwall.lake import erasures, naming
from crawlwall.lake.erasures import Tombstones
from crawlwall.model.durations import epoch_ms
from crawlwall.rules.store.database import Database
from crawlwall.settings import Settings
from crawlwall_jobs.live.recent import Recent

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
            key, rows = self._settings.key_for_masking(), recent.read(unseen)
            theirs = naming.erased(rows, naming.anyone_in, tombstones, key, F.col("time"))
            if theirs is not None:
                files = rows.where(theirs).select(F.input_file_name()).distinct().collect()
                for piece in unseen:
                    if any(piece.name in file for (file,) in files):
                        recent.rewrite(piece, recent.read([piece]).where(~theirs))
        self._clean = {piece.name for piece in pieces}

    def close(self) -> None:
        self._database.close()
