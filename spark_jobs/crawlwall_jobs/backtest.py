"""`crawlwall rules backtest`: the same logs through a scan's stages, under two rule sets."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import functions as F

from crawlwall.decisions.verdicts import with_verdict
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.scan import LogOptions, ScanOptions
from crawlwall.model.summary import PassedOver
from crawlwall.reports.backtest import Change, Changed, by_change, changes
from crawlwall.reports.queries import decided_keys, request_counts
from crawlwall.settings import Settings
from crawlwall_jobs.progress import Progress
from crawlwall_jobs.scan.run import judge, started
from crawlwall_jobs.scan.stored import Stored
from crawlwall_jobs.scan.workspace import Workspace
from crawlwall_jobs.tables import write_csv


@dataclass(frozen=True)
class Side:
    stamp: str
    kept: int
    stopped: int


@dataclass(frozen=True)
class Backtest:
    before: Side
    after: Side
    changes: dict[Change, Changed]
    passed_over: list[PassedOver]


def run(
    options: LogOptions,
    rules: tuple[str, str],
    settings: Settings,
    progress: Progress,
    *,
    most: int,
    csv: Path | None = None,
    master: str | None = None,
) -> Backtest:
    with tempfile.TemporaryDirectory(prefix="crawlwall-") as scratch:
        workspaces = [
            Workspace.create(
                ScanOptions(**dict(options), rules=spec, out=Path(scratch, "out")), settings
            )
            for spec in rules
        ]
        with started(workspaces[0], settings, progress, master) as (spark, survey):
            sides, keys = [], []
            for workspace in workspaces:
                judge(spark, workspace, settings, survey, progress)
                _require_gate(workspace)
                stored = Stored(spark, workspace)
                decisions = stored.read("decisions")
                verdicts = with_verdict(stored.requests(), decisions, workspace.rules)
                sides.append(
                    Side(workspace.plan.stamp, *verdicts.agg(*request_counts()).collect()[0])
                )
                keys.append(decided_keys(verdicts, decisions, workspace.rules))
            progress.begin("Comparing")
            compared = changes(*keys).localCheckpoint()
            if csv:
                changed = compared.where(F.col("change") != Change.NONE.value).drop("stopped")
                write_csv(changed.orderBy("change", "site", "scope", "key"), csv)
            return Backtest(sides[0], sides[1], by_change(compared, most), survey.passed_over)


def _require_gate(workspace: Workspace) -> None:
    if failures := workspace.quality.failures:
        raise CrawlwallError("\n".join(["the quality gate failed", *map(str, failures[:5])]))
