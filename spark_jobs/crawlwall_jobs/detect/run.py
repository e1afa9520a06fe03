"""One run: learn baselines, store and validate the due windows' indicators, score, record."""

import math
from contextlib import closing
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.decisions.ledger import Ledger
from crawlwall.decisions.sparing import SPARED_FOR
from crawlwall.detection.baselines import PERIOD, Baselines
from crawlwall.detection.conditions import JUDGED, MEASURED
from crawlwall.detection.findings import clients_by_site, collected, explained
from crawlwall.detection.keys import key_of
from crawlwall.detection.observing import observe
from crawlwall.detection.parcels import size_for
from crawlwall.detection.score import score
from crawlwall.detection.suspects import Thinning
from crawlwall.lake.lake import Lake, open_lake
from crawlwall.lake.tables import REQUESTS
from crawlwall.model.decisions import Decision
from crawlwall.model.durations import epoch_ms, from_epoch_ms, millis
from crawlwall.model.findings import Finding
from crawlwall.model.policies import Scope, Window
from crawlwall.model.text import counted
from crawlwall.rules.store.database import Database
from crawlwall.rules.store.store import RuleStore
from crawlwall.settings import Settings
from crawlwall_jobs import console_digest
from crawlwall_jobs.detect import history, indicators, progress
from crawlwall_jobs.detect.evidence import fit_for
from crawlwall_jobs.detect.groups import tend
from crawlwall_jobs.detect.windows import (
    WINDOWS_AT_ONCE,
    between,
    inside,
    pane_start,
    starting_at,
    usable,
)
from crawlwall_jobs.detect.work import Work, messages_since
from crawlwall_jobs.reports.rollup import roll_up
from crawlwall_quality.indicator_checks import WindowProfile, validate

MOST_OF_A_CLIENT = 1_000_000

Due = dict[tuple[Scope, Window], list[int]]


class Detected(NamedTuple):
    windows: list[WindowProfile]
    findings: list[Finding]
    decisions: list[Decision]

    def __str__(self) -> str:
        rows = counted(sum(window.figures.rows for window in self.windows), "row")
        return (
            f"Stored and validated {rows} of indicators in {counted(len(self.windows), 'window')}. "
            f"{counted(len(self.findings), 'finding')} led to "
            f"{counted(len(self.decisions), 'new decision')}."
        )


def detect(spark: SparkSession, settings: Settings) -> Detected:
    with closing(Database.at(settings.database_url())) as database, progress.turn(database):
        work = Work.found(database, settings)
        if not work.reason:
            return Detected([], [], [])
        with open_lake(spark, settings) as lake, closing(Ledger.open(settings)) as ledger:
            requests = usable(lake.read(REQUESTS), work.gated)
            new = _new_panes(requests, work)
            if periods := work.touched(PERIOD, new):
                recent = _fitted(requests, database, min(periods), work)
                history.record(lake, recent, work.rules.rules, periods)
                history.publish(lake, database, work)
            due = {group: work.due(group, new) for group in work.groups}
            detected = Detected([], [], [])
            if starts := [start for some in due.values() for start in some]:
                recent = _fitted(requests, database, min(starts), work)
                detected = _judged(lake, recent, work, due, ledger)
            size_for(spark, messages_since(database, work.now - SPARED_FOR, work.done))
            tend(spark, requests, ledger)
            progress.save(database, work.finished)
            # Here, because a Spark session of their own would take longer than they do.
            roll_up(lake, database, settings)
            console_digest.refresh(lake, database, settings)
        return detected


def _fitted(requests: DataFrame, database: Database, start_ms: int, work: Work) -> DataFrame:
    """The requests from then on, so that each task can hold its share of them."""
    since = from_epoch_ms(start_ms)
    recent, count = (
        requests.where(F.col("time") >= since),
        messages_since(database, since, work.done),
    )
    size_for(requests.sparkSession, count)
    if count <= MOST_OF_A_CLIENT:
        return recent
    keyed = recent.withColumn("network_key", key_of(Scope.NETWORK, work.rules.rules))
    sample = keyed.sample(Thinning.share(MOST_OF_A_CLIENT))
    return Thinning.to(MOST_OF_A_CLIENT, sample).applied(keyed).drop("network_key")


def _new_panes(requests: DataFrame, work: Work) -> list[int]:
    """The starts of the panes that the new batches have requests in."""
    windows = (PERIOD, *(window for _, window in work.groups))
    pane_ms = math.gcd(*(window.pane_ms for window in windows))
    new = requests.where((F.col("batch") > work.done.batch) & F.expr(MEASURED))
    now_ms = epoch_ms(work.now)
    longest = max(millis(window.length) for window in windows)
    near = new.where(between(now_ms - millis(work.retention) - longest, now_ms + longest))
    return [row[0] for row in near.select(pane_start(pane_ms)).distinct().collect()]


def _judged(lake: Lake, requests: DataFrame, work: Work, due: Due, ledger: Ledger) -> Detected:
    baselines = history.since(lake, min(start for starts in due.values() for start in starts))
    windows = [
        window
        for group, starts in due.items()
        for n in range(0, len(starts), WINDOWS_AT_ONCE)
        for window in indicators.store(
            lake, requests, work.rules.rules, *group, starts[n : n + WINDOWS_AT_ONCE], baselines
        )
    ]
    validate(windows)
    findings, clients = _scored(requests, work, due, ledger.rule_store, baselines)
    made = ledger.record(findings, work.rules, origin="scheduled", clients=clients)
    return Detected(windows, findings, made)


def _scored(
    requests: DataFrame, work: Work, due: Due, store: RuleStore, baselines: Baselines
) -> tuple[list[Finding], dict[str, int]]:
    """The findings, and for the breaker how many clients each site had in their windows."""
    findings: list[Finding] = []
    clients: dict[str, int] = {}
    for (scope, window), policies in work.groups.items():
        fresh = work.fresh(window)
        if not (starts := [start for start in due[scope, window] if start in fresh]):
            continue
        rules = work.rules.rules.model_copy(update={"policies": tuple(policies)})
        fit, lacking_until = fit_for(rules, inside(requests, window, starts), store)
        judged = fit.where(JUDGED)
        observed = observe(judged, rules)
        scored = score(observed, rules, work.known_until, baselines)
        if lacking_until:
            waiting = [policy.name for policy in policies if policy.waits]
            scored = scored.where(
                (F.col("window_start") > lacking_until) | ~F.col("policy").isin(waiting)
            )
        if found := collected(scored.where(starting_at(starts)).toArrow()):
            keyed = judged.withColumn("network_key", key_of(Scope.NETWORK, rules))
            findings += explained(found, keyed, observed, baselines)
            for site, count in clients_by_site(fit).items():
                clients[site] = max(count, clients.get(site, 0))
    return findings, clients
