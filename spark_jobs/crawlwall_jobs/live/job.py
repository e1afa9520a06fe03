"""The live job's loop, and what it says of itself."""

import fcntl
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from pyspark.sql import SparkSession
from redis import RedisError

from crawlwall.decisions.ledger import Ledger
from crawlwall.health import LiveStatus, connect, report
from crawlwall.kafka import servers
from crawlwall.logs.messages import check_settings
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import printable
from crawlwall.rules.feed import RuleFeed
from crawlwall.rules.store.database import OutageError
from crawlwall.settings import Settings
from crawlwall_jobs.cluster import is_local
from crawlwall_jobs.erasure.live import Scrubber
from crawlwall_jobs.live.intake import Intake
from crawlwall_jobs.live.judge import Judge
from crawlwall_jobs.live.plan import Plan
from crawlwall_jobs.live.recent import Recent
from crawlwall_jobs.live.shared import own_folder
from crawlwall_jobs.session import spark_session

_PAUSE_SECONDS = 0.5
_LONGEST_REST = 30
STUCK_SECONDS = 120
_FEW = "10"
CONF = {
    "spark.app.name": "crawlwall-live",
    # A cluster's executors would log each task of each second, for as long as the job runs.
    "spark.executor.syncLogLevel.enabled": "true",
    # Reading Kafka goes on while a window's close is judged.
    "spark.scheduler.mode": "FAIR",
    # Batches are small, and planning a query again after each stage costs more than it saves.
    "spark.sql.adaptive.enabled": "false",
    # Parcels are compressed already.
    "spark.shuffle.compress": "false",
    # Each of a piece's values is a whole batch.
    "spark.sql.parquet.columnarReaderBatchSize": "1",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "10000",
    # Otherwise it would shuffle even one partition, whose size it cannot foresee.
    "spark.sql.maxSinglePartitionBytes": str(2**63 - 1),
    "spark.sql.files.openCostInBytes": str(2**18),
    "spark.sql.streaming.checkpoint.fileChecksum.enabled": "false",
    "spark.sql.streaming.checkpointFileManagerClass": (
        "org.apache.spark.sql.execution.streaming.checkpointing."
        "FileSystemBasedCheckpointFileManager"
    ),
    "spark.sql.streaming.minBatchesToRetain": _FEW,
    "spark.sql.codegen.cache.maxEntries": "500",
    "spark.cleaner.periodicGC.interval": "10min",
    # Spark keeps these for a UI even when it has none.
    **{f"spark.ui.retained{what}": _FEW for what in ("Jobs", "Stages", "Tasks")},
    "spark.sql.ui.retainedExecutions": _FEW,
}

log = logging.getLogger(__name__)


def run(settings: Settings, master: str | None = None) -> None:
    """Until interrupted."""
    check_settings(settings)
    folder = settings.home / "live"
    with ExitStack() as stack:
        stack.enter_context(_alone_in(folder))
        conf = {**CONF, "spark.cores.max": str(settings.live_cores)}
        spark = stack.enter_context(spark_session(settings, master, connectors=True, conf=conf))
        feed = stack.enter_context(closing(_patiently_opened(settings)))
        ledger = stack.enter_context(closing(Ledger.open(settings)))
        job = stack.enter_context(closing(LiveJob(spark, settings, feed, ledger)))
        threading.Thread(target=_keep_reporting, args=(job, settings), daemon=True).start()
        while True:
            job.step()


class LiveJob:
    def __init__(
        self, spark: SparkSession, settings: Settings, feed: RuleFeed, ledger: Ledger
    ) -> None:
        self._feed, self._plan = feed, Plan(feed.poll())
        self._started = datetime.now(UTC)
        folder = settings.home / "live"
        origin = f"{servers(settings)} {settings.kafka_topic} {settings.trusted_proxies}"
        shared = None if is_local(spark.sparkContext.master) else own_folder(spark, settings)
        since = self._started - self._plan.memory
        self._recent = Recent(spark, folder / "recent", origin, since, shared)
        # Only the driver uses the offsets of a query without state.
        self._intake = Intake(spark, settings, self._recent, self._plan, folder / "offsets")
        self._judge = Judge(spark, self._recent, ledger)
        self._scrubber = Scrubber(settings, self._recent)
        self._judged_until: datetime | None = None
        self._judging_seconds = self._rested_at = 0.0
        self._stepped_at = time.monotonic()
        self._outage: str | None = None
        self._told: list[str] = []

    def step(self) -> None:
        """Take up new rules, judge what has arrived, and wait a moment for more."""
        intake, self._stepped_at = self._intake, time.monotonic()
        if (stamped := self._feed.poll()) is not self._plan.stamped:
            self._plan = Plan(stamped)
            intake.follow(self._plan)
        intake.tend(datetime.now(UTC))
        intake.arrived.wait(_PAUSE_SECONDS)
        intake.arrived.clear()
        # With a backlog, judging leaves most of the time to reading, or that would never catch up.
        if intake.backlog and time.monotonic() < self._rested_at:
            return
        now, read_until = datetime.now(UTC), intake.read_until
        try:
            self._scrubber.scrub()
            if read_until and self._judge.judge(
                self._plan, read_until, intake.gate.closed_to(now), other_ids=intake.has_other_ids
            ):
                self._judging_seconds = (datetime.now(UTC) - now).total_seconds()
                self._rested_at = time.monotonic() + min(2 * self._judging_seconds, _LONGEST_REST)
            self._judged_until, self._outage = read_until, None
        except OutageError as error:
            self._outage = str(error)
        # The rule feed reports an outage that only this step meets.
        with suppress(OutageError):
            self._judge.tidy(self._plan, now)
        self._tell()

    def status(self) -> LiveStatus:
        """Asks nothing of Spark, so that it answers while a batch is stuck."""
        now, intake = datetime.now(UTC), self._intake
        stuck = time.monotonic() - self._stepped_at > STUCK_SECONDS
        waiting = f"Spark has not answered for over {STUCK_SECONDS} s" if stuck else None
        return LiveStatus(
            reported_at=now,
            rule_set=self._plan.stamped.stamp,
            ready=self._judged_until is not None,
            lag_events=intake.backlog + self._judge.waiting,
            lag_seconds=(now - (self._judged_until or self._started)).total_seconds(),
            batch_seconds=intake.batch_seconds + self._judging_seconds,
            batch_events=intake.batch_events,
            events=intake.events,
            warming_up=self._plan.warming_up(self._recent.since, now),
            withheld=intake.gate.failures(now),
            errors=[*self._feed.errors, *filter(None, (intake.error, self._outage, waiting))],
        )

    def close(self) -> None:
        self._intake.stop()
        self._scrubber.close()

    def _tell(self) -> None:
        status = self.status()
        news = [
            *[f"Judging by rules {status.rule_set}"] * status.ready,
            *status.errors,
            *(f"Withholding decisions from {p.source}, by {p.check}" for p in status.withheld),
            *(f"Policy {name} is warming up" for name in status.warming_up),
        ]
        for line in news:
            if line not in self._told:
                log.info("%s", printable(line))
        self._told = news


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CrawlwallError(
                f"a live job already runs in {folder}. Give a second one its own CRAWLWALL_HOME"
            ) from None
        yield


def _patiently_opened(settings: Settings) -> RuleFeed:
    told = None
    while True:
        try:
            return RuleFeed.open(settings)
        except OutageError as error:
            if told != (told := str(error)):
                log.info("Waiting for the rules: %s", told)
            time.sleep(_PAUSE_SECONDS)


def _keep_reporting(job: LiveJob, settings: Settings) -> None:
    redis = connect(settings, timeout=2)
    while True:
        # The rule feed has already said that Redis is down.
        with suppress(RedisError):
            report(redis, job.status())
        time.sleep(1)
