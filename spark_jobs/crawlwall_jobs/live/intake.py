"""The streaming query: it cleans each batch from Kafka, checks it, and keeps what may be judged."""

import shutil
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from pyspark.sql import DataFrame, Observation, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.streaming.query import StreamingQuery

from crawlwall.cleaning.profile import Row, batch_profiles
from crawlwall.logs.bridge import mapped
from crawlwall.logs.messages import as_messages
from crawlwall.logs.packed import Packed, unpacked
from crawlwall.model.durations import from_micros
from crawlwall.settings import Settings
from crawlwall_jobs.jvm import deepest_cause
from crawlwall_jobs.live.gate import RollingGate
from crawlwall_jobs.live.layouts import KnownLayouts
from crawlwall_jobs.live.plan import Plan
from crawlwall_jobs.live.recent import Recent
from crawlwall_jobs.live.rows import TAKEN_IN, census_at, is_not_from, is_usable, taken_in
from crawlwall_jobs.live.topic import MOST_IN_A_BATCH, backlog, stream
from crawlwall_jobs.messages import parser

_AHEAD = timedelta(minutes=2)
"""Requests dated further ahead are no evidence."""
_OVERLAP = timedelta(seconds=2)
"""Read again after a restart, since a broker stamps a message just before it can be read."""
_SHORTEST_BATCH_SECONDS = 0.7
"""Each has a fixed cost. Yet a trigger of a second would keep Flume's bursts waiting."""
_RETRY_SECONDS = 3
_LINES_PER_TASK = 10_000


class Intake:
    """The query is started anew, at the position that `recent` holds, when cleaning changes."""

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
        shutil.rmtree(self._offsets, ignore_errors=True)
        records = stream(self._spark, self._settings, self._recent.position - _OVERLAP)
        self._query = (
            as_messages(records)
            .writeStream.foreachBatch(self._take)
            .option("checkpointLocation", f"file:{self._offsets}")
            .trigger(processingTime="200 milliseconds")
            .start()
        )

    def _take(self, messages: DataFrame, number: int) -> None:
        self._spark.sparkContext.setLocalProperty("spark.scheduler.pool", "intake")
        with self._taking:
            now, began = datetime.now(UTC), time.monotonic()
            name, rows = self._written(messages, now)
            with ExitStack() as unless_kept:
                unless_kept.callback(self._recent.discard, name)
                if self._check_and_keep(name, rows, now) == name:
                    unless_kept.pop_all()
        self.arrived.set()
        time.sleep(max(began + _SHORTEST_BATCH_SECONDS - time.monotonic(), 0))

    def _written(self, messages: DataFrame, now: datetime) -> tuple[str, list[Row]]:
        """A piece and the batch's census, from one job."""
        rules, usable = self._plan.rules, is_usable(now - self._plan.memory, now + _AHEAD)
        parse = parser(self._layouts.by_stream, rules, self._settings)
        census, counts = census_at(now, usable), Observation()
        step = partial(taken_in, parse, rules, self._settings.key_for_masking(), usable, census)
        # Each task has a fixed cost. A batch is likely to be as large as the last, or a backlog.
        tasks = (self.batch_events or MOST_IN_A_BATCH) // _LINES_PER_TASK + 1
        some = messages.coalesce(min(tasks, self._spark.sparkContext.defaultParallelism))
        batches = mapped(some, step, TAKEN_IN).observe(
            counts, F.collect_list("census").alias("all")
        )
        name = self._recent.write(Packed(batches.select("blob")))
        return name, census.total(map(unpacked, counts.get["all"]))

    def _check_and_keep(self, name: str, rows: list[Row], now: datetime) -> str | None:
        """The piece that was added: this one, or one without the sources that fail the gate."""
        if self._outdated or not rows:
            return None
        self.gate.admit(batch_profiles(rows), now)
        closed = self.gate.closed_to(now)
        if relearned := self._layouts.learn(rows, closed):
            # The position stays, so that the next query reads these lines again.
            self.gate.forget(relearned)
            self._outdated = True
            return None
        received = min(from_micros(min(row["first_received"] for row in rows)), now)
        usable = [row for row in rows if row["usable"]]
        if fit := [row for row in usable if row["source"] not in closed]:
            if fit != usable:
                name = self._recent.write(self._recent.named(name).where(is_not_from(closed)))
            oldest = from_micros(min(row["oldest"] for row in fit))
            newest = from_micros(max(row["newest"] for row in fit))
            self._recent.add(name, sum(row["usable"] for row in fit), oldest, newest)
        self._recent.advance(received)
        count = sum(row["lines"] for row in rows)
        # A full batch may have left more behind it.
        self._behind = count >= 0.9 * MOST_IN_A_BATCH
        self.read_until = received if self._behind else now
        self.events, self.batch_events = self.events + count, count
        self.batch_seconds, self.error = (datetime.now(UTC) - now).total_seconds(), None
        return name if fit else None
