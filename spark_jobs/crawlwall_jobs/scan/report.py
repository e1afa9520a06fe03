"""Stage five: write what people and programs read, and publish the output folder."""

import shutil
from collections import defaultdict
from importlib.metadata import version
from multiprocessing.pool import ThreadPool

from pyspark.sql import DataFrame, SparkSession

from crawlwall.decisions.fold import decide
from crawlwall.detection.score import FINDING_SCHEMA, no_rows
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.quality import SourceProfile
from crawlwall.model.summary import Report, Summary
from crawlwall.reports import queries, timeline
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
    quarantine = stored.quarantine()
    if quality.passed:
        decisions = stored.read("decisions")
    else:
        decisions = decide(no_rows(spark, FINDING_SCHEMA), rules, stamp)
    verdicts = stored.verdicts(decisions)
    sources = profile.sources
    first = min((source.first for source in sources if source.first), default=None)
    last = max((source.last for source in sources if source.last), default=None)
    totals = {
        name: sum(getattr(source, name) for source in sources)
        for name in ("lines", "kept", "filtered", "quarantined", "duplicates", "skipped")
    }

    # Planning a query takes the driver about as long as running it, so several go at once.
    with ThreadPool(3) as pool:
        start = pool.apply_async
        people = start(queries.offenders_and_suggestions, (verdicts, decisions, rules))
        traffic = start(timeline.traffic, (verdicts, first, last))
        pages = start(queries.pages, (verdicts,))
        crawlers = start(queries.declared, (verdicts, rules))
        counts = start(queries.decision_counts, (decisions,))
        files = start(_write_tables, (stored, decisions, verdicts))
        rejects = queries.rejects(quarantine) if totals["quarantined"] else []
        files.get()
        line, (offenders, suggestions) = traffic.get(), people.get()
        summary = Summary(
            crawlwall=version("crawlwall"),
            rule_set=stamp,
            **totals,
            first=first,
            last=last,
            sites=profile.sites,
            decisions=counts.get()[0],
            decided_keys=counts.get()[1],
            stopped=line.stopped,
            shielded=profile.shielded,
            crawlers=crawlers.get(),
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
            offenders=offenders,
            pages=pages.get(),
            rejects=rejects,
            suggestions=suggestions,
        )
    (result / "summary.json").write_text(summary.model_dump_json(indent=2) + "\n", "utf-8")
    (result / "report.html").write_text(render_report(content), "utf-8")
    workspace.publish()
    return summary


def _write_tables(stored: Stored, decisions: DataFrame, verdicts: DataFrame) -> None:
    result = stored.workspace.result
    in_order = decisions.repartition(1).sortWithinPartitions("decided_at", "site", "scope", "key")
    write_csv(in_order.select(*DECISION_COLUMNS), result / "decisions.csv")
    write_parquet(stored.quarantine(), result / "quarantine")
    if stored.workspace.plan.options.verdicts:
        in_order = verdicts.orderBy("time", "source", "line")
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
