"""One run: measure the due windows, store and validate their indicators, score, and record."""

from contextlib import closing
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.decisions.ledger import Ledger
from crawlwall.detection.findings import clients_by_site, collected, with_samples
from crawlwall.detection.measure import measure
from crawlwall.detection.score import score
from crawlwall.lake.lake import open_lake
from crawlwall.lake.tables import REQUESTS
from crawlwall.model.decisions import Decision
from crawlwall.model.durations import millis
from crawlwall.model.findings import Finding
from crawlwall.model.policies import Scope, Window
from crawlwall.model.text import counted
from crawlwall.rules.store.database import Database
from crawlwall.rules.store.store import RuleStore
from crawlwall.settings import Settings
from crawlwall_jobs.detect import indicators, progress
from crawlwall_jobs.detect.evidence import fit_for
from crawlwall_jobs.detect.windows import between, counts, inside, starting_at, usable
from crawlwall_jobs.detect.work import Work
from crawlwall_quality.indicator_checks import WindowProfile, validate

WINDOWS_AT_ONCE = 200
"""Iceberg stops pruning files by a longer list of values."""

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
            due = {group: _due(requests, work, group[1]) for group in work.groups}
            windows = [
                window
                for group, starts in due.items()
                for n in range(0, len(starts), WINDOWS_AT_ONCE)
                for window in indicators.store(
                    lake, requests, work.rules.rules, *group, starts[n : n + WINDOWS_AT_ONCE]
                )
            ]
            validate(windows)
            findings, clients = _scored(requests, work, due, RuleStore(database))
            made = ledger.record(findings, work.rules, origin="scheduled", clients=clients)
        progress.save(database, work.finished)
        return Detected(windows, findings, made)


def _due(requests: DataFrame, work: Work, window: Window) -> list[int]:
    reach = work.within_reach(window)
    new = requests.where(F.col("batch") > work.done.batch)
    new = new.where(between(reach[0], reach[-1] + millis(window.length)))
    return work.due(window, counts(new, window))


def _scored(
    requests: DataFrame, work: Work, due: Due, store: RuleStore
) -> tuple[list[Finding], dict[str, int]]:
    """The findings, and for the breaker how many clients each site had in their windows."""
    findings: list[Finding] = []
    clients: dict[str, int] = {}
    for (scope, window), policies in work.groups.items():
        fresh = work.fresh(window)
        if not (starts := [start for start in due[scope, window] if start in fresh]):
            continue
        rules = work.rules.rules.model_copy(update={"policies": tuple(policies)})
        evidence, lacking_until = fit_for(rules, inside(requests, window, starts), store)
        panes = measure(evidence, rules, complete=True)
        scored = score(requests.sparkSession, panes, rules, work.known_until)
        if lacking_until:
            waiting = [policy.name for policy in policies if policy.waits]
            scored = scored.where(
                (F.col("window_start") > lacking_until) | ~F.col("policy").isin(waiting)
            )
        if found := collected(scored.where(starting_at(starts))):
            findings += with_samples(found, evidence, rules)
            for site, count in clients_by_site(evidence).items():
                clients[site] = max(count, clients.get(site, 0))
    return findings, clients
