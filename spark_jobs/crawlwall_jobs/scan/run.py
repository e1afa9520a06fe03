"""A whole scan in one process and one Spark session."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import Thread

from pyspark.sql import SparkSession

from crawlwall.logs.survey import Survey
from crawlwall.model.scan import ScanOptions
from crawlwall.model.summary import Summary
from crawlwall.model.text import counted
from crawlwall.settings import Settings
from crawlwall_jobs.parsing import spark_on_logs
from crawlwall_jobs.progress import Progress
from crawlwall_jobs.scan.clean import clean
from crawlwall_jobs.scan.measure import measure
from crawlwall_jobs.scan.report import report
from crawlwall_jobs.scan.score import score
from crawlwall_jobs.scan.validate import validate
from crawlwall_jobs.scan.workspace import Workspace


def run(
    options: ScanOptions, settings: Settings, progress: Progress, master: str | None = None
) -> Summary:
    with (
        Workspace.create(options, settings).owned() as workspace,
        started(workspace, settings, progress, master) as (spark, survey),
    ):
        judge(spark, workspace, settings, survey, progress)
        progress.begin("Writing the report")
        return report(spark, workspace)


@contextmanager
def started(
    workspace: Workspace, settings: Settings, progress: Progress, master: str | None
) -> Iterator[tuple[SparkSession, Survey]]:
    progress.begin("Starting Spark")
    # Great Expectations takes seconds to import, and Python is idle while the JVM starts.
    importing = Thread(target=import_module, args=("crawlwall_quality.gate",), daemon=True)
    importing.start()
    options = workspace.plan.options
    with (
        spark_on_logs(options, settings, workspace.path, master) as (spark, survey),
        progress.watching(spark),
    ):
        importing.join()
        yield spark, survey


def judge(
    spark: SparkSession,
    workspace: Workspace,
    settings: Settings,
    survey: Survey,
    progress: Progress,
) -> None:
    """Every stage but the report."""
    progress.begin(f"Cleaning {counted(sum(file.lines for file in survey.files), 'line')}")
    clean(spark, workspace, settings, survey)
    progress.begin("Checking quality")
    if validate(workspace).passed:
        progress.begin("Measuring")
        measure(spark, workspace)
        progress.begin("Scoring")
        score(spark, workspace)
