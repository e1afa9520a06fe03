"""The streaming query: it cleans each batch from Kafka, checks it, and keeps what may be judged."""

import shutil
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming.query import StreamingQuery

from crawlwall.cleaning.profile import Census, Figure, batch_profiles
from crawlwall.detection.conditions import JUDGED
from crawlwall.logs.packed import Packed
from crawlwall.model.durations import from_micros
from crawlwall.model.lines import Outcome
from crawlwall.settings import Settings
from crawlwall_jobs.jvm import deepest_cause
from crawlwall_jobs.live.gate import RollingGate
from crawlwall_jobs.live.layouts import KnownLayouts
from crawlwall_jobs.live.plan import Plan
from crawlwall_jobs.live.recent import Recent
from crawlwall_jobs.live.rows import KEPT, as_rows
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
            .blobs.writeStream.foreachBatch(self._take)
            .option("checkpointLocation", f"file:{self._offsets}")
            .trigger(processingTime="1 second")
            .start()
        )

    def _take(self, batch: DataFrame, number: int) -> None:
        with self._taking:
            blobs = batch.coalesce(self._spark.sparkContext.defaultParallelism).persist()
            try:
                self._check_and_keep(Packed(blobs), datetime.now(UTC))
            finally:
                blobs.unpersist()
        self.arrived.set()

    def _check_and_keep(self, lines: Packed, now: datetime) -> None:
        usable = _usable(now - self._plan.memory, now + _AHEAD)
        census = _census(usable, now)
        rows = census.total(lines.then(census.count).collected())
        if self._outdated or not rows:
            return
        self.gate.admit(batch_profiles(rows), now)
        closed = self.gate.closed_to(now)
        if relearned := self._layouts.learn(rows, closed):
            # The position stays, so that the next query reads these lines again.
            self.gate.forget(relearned)
            self._outdated = True
            return
        count = sum(row["lines"] for row in rows)
        received = min(from_micros(min(row["first_received"] for row in rows)), now)
        usable &= ~pl.col("source").is_in(closed)
        if fit := [row for row in rows if row["usable"] and row["source"] not in closed]:
            kept = lines.then(lambda batch: batch.filter(usable)).rows(KEPT)
            name = self._recent.write(kept.coalesce(count // _LINES_PER_FILE + 1))
            newest = from_micros(max(row["newest"] for row in fit))
            self._recent.add(name, sum(row["usable"] for row in fit), newest, position=received)
        else:
            self._recent.advance(received)
        # A full batch may have left more behind it.
        self._behind = count >= 0.9 * MOST_IN_A_BATCH
        self.read_until = received if self._behind else now
        self.events, self.batch_events = self.events + count, count
        self.batch_seconds, self.error = (datetime.now(UTC) - now).total_seconds(), None


def _usable(first: datetime, last: datetime) -> pl.Expr:
    is_request = pl.col("outcome").is_in((Outcome.KEPT, Outcome.FILTERED))
    return is_request & pl.sql_expr(JUDGED) & pl.col("time").is_between(first, last)


def _census(usable: pl.Expr, now: datetime) -> Census:
    received = pl.col("received").dt.epoch()
    figures = {
        "usable": Figure(usable.cast(pl.Int64)),
        "newest": Figure(pl.when(usable).then("time").dt.epoch(), "max"),
        "first_received": Figure(received, "min"),
        "last_received": Figure(received, "max"),
    }
    return Census(now, by={"stream": pl.col("stream")}, also=figures)
