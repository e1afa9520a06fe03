"""Backtests: the same requests through a scan's stages, under two rule sets."""

import tempfile
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.detection.assets import asset_loads
from crawlwall.model.backtest import Backtest, Change
from crawlwall.model.durations import from_micros
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.lines import Outcome
from crawlwall.model.quality import QualityResult, SourceProfile
from crawlwall.model.scan import LogOptions, ScanOptions
from crawlwall.reports.backtest import CLIENT, Replay, by_change, changes, side, with_person
from crawlwall.rules.sources import Stamped
from crawlwall.settings import Settings
from crawlwall_jobs.progress import Progress
from crawlwall_jobs.scan.measure import measure
from crawlwall_jobs.scan.run import judge, started
from crawlwall_jobs.scan.score import score
from crawlwall_jobs.scan.stored import Stored
from crawlwall_jobs.scan.workspace import Profile, Workspace
from crawlwall_jobs.tables import write_csv

_STORED = "stored requests"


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
    """On logs."""
    with tempfile.TemporaryDirectory(prefix="crawlwall-") as scratch:
        workspaces = [
            Workspace.create(
                ScanOptions(**dict(options), rules=spec, out=Path(scratch, "out")), settings
            )
            for spec in rules
        ]
        with started(workspaces[0], settings, progress, master) as (spark, survey):
            for workspace in workspaces:
                judge(spark, workspace, settings, survey, progress)
                _require_gate(workspace)
            progress.begin("Comparing")
            result = _compared(spark, workspaces, most, csv)
            return result.model_copy(update={"passed_over": survey.passed_over})


def compare(
    sides: Sequence[tuple[DataFrame, Stamped]], settings: Settings, *, most: int
) -> Backtest:
    """On requests that have passed the gate already, before and after.

    Each frame is cleaned under its rules, and holds the `filtered` requests too.
    """
    spark = sides[0][0].sparkSession
    with tempfile.TemporaryDirectory(prefix="crawlwall-") as scratch:
        options = ScanOptions(logs=(_STORED,), out=Path(scratch, "out"))
        workspaces = []
        for requests, rules in sides:
            workspace = Workspace.create(options, settings, rules)
            _take_in(requests, workspace)
            measure(spark, workspace)
            score(spark, workspace)
            workspaces.append(workspace)
        return _compared(spark, workspaces, most)


def _take_in(requests: DataFrame, workspace: Workspace) -> None:
    """Leave what a scan's first two stages would."""
    stored, nothing = Stored(requests.sparkSession, workspace), F.lit(None).cast("string")
    outcome = F.when(F.col("filtered"), Outcome.FILTERED.value).otherwise(Outcome.KEPT.value)
    # A source's offsets repeat in each of Kafka's partitions, and verdicts are matched by line.
    added = {"outcome": outcome, "reason": nothing, "text": nothing}
    stored.write_lines(requests.withColumns(added | {"line": F.monotonically_increasing_id()}))
    figures = F.count("*"), F.count_if("filtered"), F.max(F.unix_micros("time"))
    [(lines, filtered, last)] = stored.traffic().agg(*figures).collect()
    counts = {"lines": lines, "kept": lines - filtered, "filtered": filtered}
    source = SourceProfile(
        source=_STORED, format=_STORED, **counts, last=last and from_micros(last)
    )
    profile = Profile(sources=[source], passed_over=[], shielded={}, servers=[], sites=[])
    workspace.profile_file.write_text(profile.model_dump_json(), "utf-8")
    passed = QualityResult(checks=[], problems=[])
    workspace.quality_file.write_text(passed.model_dump_json(), "utf-8")


def _compared(
    spark: SparkSession, workspaces: Sequence[Workspace], most: int, csv: Path | None = None
) -> Backtest:
    stores = [Stored(spark, workspace) for workspace in workspaces]
    # By either side's filters, so that rules which drop a filter cannot hide whom they stop.
    assets = (asset_loads(s.read("observations"), s.baselines()) for s in stores)
    people = reduce(DataFrame.union, assets).select(*CLIENT).distinct().localCheckpoint()
    before, after = (_replay(stored, people) for stored in stores)
    keys, clients = changes(before, after)
    if csv:
        changed = keys.where(F.col("change") != Change.NONE.value).drop("stopped")
        in_order = changed.orderBy("change", "site", "scope", "key")
        write_csv(in_order.select("change", *changed.drop("change").columns), csv)
    return Backtest(
        before=side(before, workspaces[0].plan.stamp),
        after=side(after, workspaces[1].plan.stamp),
        changes=by_change(keys, clients, most),
        shows_assets=not people.isEmpty(),
    )


def _replay(stored: Stored, people: DataFrame) -> Replay:
    decisions = stored.read("decisions")
    judged = stored.verdicts().added_to(stored.requests(), stored.read("observations"))
    verdicts = judged.select(*CLIENT, "group_key", "action")
    stored.write("verdicts", with_person(verdicts, people))
    return Replay(stored.read("verdicts"), decisions, stored.workspace.rules)


def _require_gate(workspace: Workspace) -> None:
    if failures := workspace.quality.failures:
        raise CrawlwallError("\n".join(["the quality gate failed", *map(str, failures[:5])]))
