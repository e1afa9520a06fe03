"""Stage five: write what people and programs read, and publish the output folder."""

import shutil
from collections import defaultdict
from importlib.metadata import version
from multiprocessing.pool import ThreadPool

from pyspark.sql import SparkSession

from crawlwall.decisions.fold import decide
from crawlwall.decisions.verdicts import Verdicts
from crawlwall.detection.reasons import FINDINGS
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.quality import SourceProfile
from crawlwall.model.summary import Report, Summary
from crawlwall.reports import tables, timeline
from crawlwall.reports.figures import figures
from crawlwall.reports.page import render_report
from crawlwall_jobs.scan.stored import Stored
from crawlwall_jobs.scan.workspace import Workspace
from crawlwall_jobs.tables import write_csv, write_parquet

DECISION_COLUMNS = (
    *("scope", "key", "action", "decided_at", "until"),
    *("policy", "score", "reason", "rule_set", "site"),
)
VERDICT_COLUMNS = ("time", "client", "target", "action", "site")


def report(spark: SparkSession, workspace: Workspace) -> Summary:
    """Runs after a failed gate too: the report then says what to fix, and holds no decision."""
    stored, rules, result = Stored(spark, workspace), workspace.rules, workspace.result
    profile, quality, stamp = workspace.profile, workspace.quality, workspace.plan.stamp
    stored.size_shuffles()
    if not quality.passed:
        stored.write_observations()
        stored.write(
            "decisions", decide(spark.createDataFrame(FINDINGS.empty_table()), rules, stamp)
        )
    verdicts = stored.verdicts()
    firsts = tables.first_decisions(verdicts.decisions)
    sources = profile.sources
    first = min((source.first for source in sources if source.first), default=None)
    last = max((source.last for source in sources if source.last), default=None)
    totals = {
        name: sum(getattr(source, name) for source in sources)
        for name in ("lines", "kept", "filtered", "quarantined", "duplicates", "skipped")
    }

    step = timeline.fine_step(first, last)

    # Planning a query takes the driver about as long as running it, so two go at once.
    with ThreadPool(1) as pool:
        files = pool.apply_async(_write_tables, (stored, verdicts))
        counted = figures(stored.read("observations"), verdicts, firsts, step)
        shown = tables.tables(counted, firsts, stored.read("decisions"), stored.requests())
        rejects = tables.rejects(stored.quarantine()) if totals["quarantined"] else []
        files.get()
    line = timeline.traffic(counted, step)
    summary = Summary(
        crawlwall=version("crawlwall"),
        rule_set=stamp,
        **totals,
        first=first,
        last=last,
        sites=profile.sites,
        decisions=len(verdicts.decisions),
        decided_keys=len(firsts),
        stopped=line.stopped,
        shielded=profile.shielded,
        crawlers=tables.declared(counted, rules),
        null_indicators=_null_indicators(sources),
        servers=profile.servers,
        sources=sources,
        passed_over=profile.passed_over,
        quality=quality,
    )
    content = Report(
        summary=summary,
        bucket_seconds=line.bucket_seconds,
        timeline=line.buckets,
        outside_timeline=line.outside,
        rejects=rejects,
        **shown._asdict(),
    )
    (result / "summary.json").write_text(summary.model_dump_json(indent=2) + "\n", "utf-8")
    (result / "report.html").write_text(render_report(content), "utf-8")
    workspace.publish()
    return summary


def _write_tables(stored: Stored, verdicts: Verdicts) -> None:
    result, decisions = stored.workspace.result, stored.read("decisions")
    in_order = decisions.repartition(1).sortWithinPartitions("decided_at", "site", "scope", "key")
    write_csv(in_order.select(*DECISION_COLUMNS), result / "decisions.csv")
    write_parquet(stored.quarantine(), result / "quarantine")
    if stored.workspace.plan.options.verdicts:
        judged = verdicts.added_to(stored.requests(), stored.read("observations"))
        in_order = judged.orderBy("time", "source", "line")
        write_csv(in_order.select(*VERDICT_COLUMNS), result / "verdicts.csv")
    # Copied, not moved, so that this stage can be run again.
    shutil.rmtree(result / "requests", ignore_errors=True)
    if stored.requests_folder.exists():
        shutil.copytree(stored.requests_folder, result / "requests")
    else:
        write_parquet(stored.requests(), result / "requests")


def _null_indicators(sources: list[SourceProfile]) -> dict[str, list[str]]:
    formats: defaultdict[str, set[str]] = defaultdict(set)
    for source in sources:
        for indicator in INDICATORS.values():
            if indicator.needs.intersection(source.lacks):
                formats[indicator.name].add(source.format)
    return {name: sorted(lacking) for name, lacking in formats.items()}
