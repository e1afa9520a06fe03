"""The streaming query: it cleans each batch from Kafka, checks it, and keeps what may be judged."""

import shutil
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pyspark.sql import DataFrame, Observation, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.streaming.query import StreamingQuery

from crawlwall.cleaning.profile import profile_batch
from crawlwall.detection.conditions import JUDGED
from crawlwall.model.durations import from_micros
from crawlwall.model.lines import Outcome
from crawlwall.settings import Settings
from crawlwall_jobs.jvm import deepest_cause
from crawlwall_jobs.live.gate import RollingGate
from crawlwall_jobs.live.layouts import KnownLayouts
from crawlwall_jobs.live.plan import Plan, floored
from crawlwall_jobs.live.recent import Recent
from crawlwall_jobs.live.rows import as_rows
from crawlwall_jobs.live.topic import MOST_IN_A_BATCH, backlog, stream

_AHEAD = timedelta(minutes=2)
"""Requests dated further ahead are no evidence."""
_OVERLAP = timedelta(seconds=2)
"""Read again after a restart, since a broker stamps a message just before it can be read."""
_RETRY_SECONDS = 3
_LINES_PER_FILE = 25_000


class Intake:
    """Cleaning is part of the query's plan, so that the rules are not sent with each batch.

    So the query is started anew, at the position that `recent` holds, when cleaning changes.
    """

    def __init__(
        self, spark: SparkSession, settings: Settings, recent: Recent, plan: Plan, offsets: Path
    ) -> None:
        self._spark, self._settings, self._recent, self._offsets = spark, settings, recent, offsets
        self._plan = plan
        self._layouts = KnownLayouts(spark, settings)
        self._query: StreamingQuery | None = None
        self._outdated = self._behind = False
        self._not_before = 0.0
        self._taking = threading.Lock()
        self.gate = RollingGate()
        self.arrived = threading.Event()
        self.read_until: datetime | None = None
        """All that Kafka had at this time has been taken in."""
        self.error: str | None = None
        self.events = self.batch_events = self.backlog = 0
        self.batch_seconds = 0.0
        self.follow(plan)

    @property
    def has_other_ids(self) -> bool:
        """Some log that is not the collector's has request ids."""
        layouts = list(self._layouts.by_stream.values())
        return any("request_id" in layout.format.provides for layout in layouts)

    def follow(self, plan: Plan) -> None:
        if plan.cleaning != self._plan.cleaning:
            self.stop()
        self._plan = plan
        self._recent.adopt(*plan.digests, datetime.now(UTC))

    def tend(self, now: datetime) -> None:
        """Keep the query running, on the current rules and not hopelessly far behind."""
        query = self._query
        if query and not query.isActive:
            self.error = f"reading Kafka: {deepest_cause(str(query.exception()))}"
            self._query, self._not_before = None, time.monotonic() + _RETRY_SECONDS
        elif query:
            status = query.status
            if status["message"].startswith("Waiting") and not status["isDataAvailable"]:
                self.read_until, self._behind, self.error = now, False, None
            self.backlog = backlog(query) if self._behind else 0
            if self._behind and self._recent.position < now - 2 * self._plan.memory:
                self._outdated = True
        if self._outdated:
            self.stop()
        if not self._query and time.monotonic() >= self._not_before:
            self._start(now)

    def stop(self) -> None:
        self._outdated = True
        if self._query:
            self._query.stop()
            self._query = None
        with self._taking:
            self._outdated = self._behind = False

    def _start(self, now: datetime) -> None:
        self._recent.advance(now - self._plan.memory)
        # The query takes a copy of this, and its only shuffles are of a few aggregates.
        self._spark.conf.set("spark.sql.shuffle.partitions", 1)
        shutil.rmtree(self._offsets, ignore_errors=True)
        records = stream(self._spark, self._settings, self._recent.position - _OVERLAP)
        self._query = (
            as_rows(records, self._layouts.by_stream, self._plan.rules, self._settings)
            .writeStream.foreachBatch(self._take)
            .option("checkpointLocation", f"file:{self._offsets}")
            .trigger(processingTime="1 second")
            .start()
        )

    def _take(self, batch: DataFrame, number: int) -> None:
        with self._taking:
            lines = batch.coalesce(self._spark.sparkContext.defaultParallelism).persist()
            try:
                self._check_and_keep(lines, datetime.now(UTC))
            finally:
                lines.unpersist()
        self.arrived.set()

    def _check_and_keep(self, lines: DataFrame, now: datetime) -> None:
        profiles = profile_batch(lines, floored(now))
        if self._outdated or not profiles:
            return
        self.gate.admit(profiles, now)
        if any(profile.quarantined for profile in profiles):
            relearned = self._layouts.learn(lines, self.gate.closed_to(now))
            if relearned:
                # The position stays, so that the next query reads these lines again.
                self.gate.forget(relearned)
                self._outdated = True
                return
        count = sum(profile.lines for profile in profiles)
        received = min(self._keep(lines.coalesce(count // _LINES_PER_FILE + 1), now), now)
        # A full batch may have left more behind it.
        self._behind = count >= 0.9 * MOST_IN_A_BATCH
        self.read_until = received if self._behind else now
        self.events, self.batch_events = self.events + count, count
        self.batch_seconds, self.error = (datetime.now(UTC) - now).total_seconds(), None

    def _keep(self, lines: DataFrame, now: datetime) -> datetime:
        """Returns when Kafka received the first of these lines."""
        usable = (
            ((F.col("outcome") == Outcome.KEPT.value) | F.col("filtered"))
            & F.expr(JUDGED)
            & F.col("time").between(floored(now - self._plan.memory), floored(now) + _AHEAD)
            & ~F.col("source").isin(self.gate.closed_to(now))
        )
        seen = Observation()
        observed = lines.observe(
            seen,
            F.count_if(usable).alias("rows"),
            F.unix_micros(F.max(F.when(usable, F.col("time")))).alias("newest"),
            F.unix_micros(F.min("received")).alias("received"),
        )
        name = self._recent.write(observed.where(usable))
        figures = seen.get
        received = from_micros(figures["received"])
        newest = from_micros(figures["newest"] or 0)
        self._recent.add(name, figures["rows"], newest, position=min(received, now))
        return received
