"""The layouts of the plain logs in the topic, learned when their lines cannot be read."""

import time
from collections.abc import Collection

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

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

    def learn(self, lines: DataFrame, failing: Collection[str]) -> set[str]:
        """The sources that get a new layout.

        A known layout is doubted only when its source fails the gate, which no visitor can cause.
        """
        now = time.monotonic()
        self._tried = {name: at for name, at in self._tried.items() if at > now - _RETRY_SECONDS}
        received = F.unix_micros("received")
        rejects = (
            lines.where(F.col("reason").isNotNull() & F.col("stream").isNotNull())
            .groupBy("stream", "source")
            .agg(F.min(received).alias("first"), F.max(received).alias("last"))
        )
        doubted = [
            row
            for row in rejects.collect()
            if row.stream not in self._tried
            and (row.stream not in self.by_stream or row.source in failing)
        ]
        if not doubted:
            return set()
        first, last = min(row.first for row in doubted), max(row.last for row in doubted)
        records = between(self._spark, self._settings, from_micros(first), from_micros(last))
        found = learn_layouts(records, self._settings)
        changed = set()
        for row in doubted:
            self._tried[row.stream] = now
            if row.stream in found and found[row.stream] != self.by_stream.get(row.stream):
                self.by_stream[row.stream] = found[row.stream]
                changed.add(row.source)
        return changed
