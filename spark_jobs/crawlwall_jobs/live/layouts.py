"""The layouts of the plain logs in the topic, learned when their lines cannot be read."""

import time
from collections.abc import Collection, Sequence

from pyspark.sql import SparkSession

from crawlwall.cleaning.profile import Row
from crawlwall.logs.messages import Layout, learn_layouts
from crawlwall.model.durations import from_micros
from crawlwall.settings import Settings
from crawlwall_jobs.live.topic import between

_RETRY_SECONDS = 10


class KnownLayouts:
    def __init__(self, spark: SparkSession, settings: Settings) -> None:
        self._spark, self._settings = spark, settings
        self._tried: dict[str, float] = {}
        self.by_stream: dict[str, Layout] = {}

    def learn(self, rows: Sequence[Row], failing: Collection[str]) -> set[str]:
        """From a batch's census, the sources that get a new layout.

        A known layout is doubted only when its source fails the gate, which no visitor can cause.
        """
        now = time.monotonic()
        self._tried = {name: at for name, at in self._tried.items() if at > now - _RETRY_SECONDS}
        doubted = [
            row
            for row in rows
            if row["reason"] and row["stream"] and row["stream"] not in self._tried
            if row["stream"] not in self.by_stream or row["source"] in failing
        ]
        if not doubted:
            return set()
        first = from_micros(min(row["first_received"] for row in doubted))
        last = from_micros(max(row["last_received"] for row in doubted))
        found = learn_layouts(between(self._spark, self._settings, first, last), self._settings)
        changed = set()
        for stream, source in {(row["stream"], row["source"]) for row in doubted}:
            self._tried[stream] = now
            if stream in found and found[stream] != self.by_stream.get(stream):
                self.by_stream[stream] = found[stream]
                changed.add(source)
        return changed
