"""A whole scan in one process and one Spark session."""

from importlib import import_module
from threading import Thread

from crawlwall.model.scan import ScanOptions
from crawlwall.model.summary import Summary
from crawlwall.settings import Settings
from crawlwall_jobs.parsing import start_survey
from crawlwall_jobs.progress import Progress
from crawlwall_jobs.scan.clean import clean
from crawlwall_jobs.scan.measure import measure
from crawlwall_jobs.scan.report import report
from crawlwall_jobs.scan.score import score
from crawlwall_jobs.scan.validate import validate
from crawlwall_jobs.scan.workspace import Workspace
from crawlwall_jobs.session import spark_session


def run(
    options: ScanOptions, settings: Settings, progress: Progress, master: str | None = None
) -> Summary:
    with Workspace.create(options, settings).owned() as workspace:
        pending = start_survey(options, settings, workspace.path)
        progress.begin("Starting Spark")
        # Great Expectations takes seconds to import, and Python is idle while the JVM starts.
        gate = Thread(target=import_module, args=("crawlwall_quality.gate",), daemon=True)
        gate.start()
        with spark_session(settings, master) as spark, progress.watching(spark):
            survey = pending()
            progress.begin(f"Cleaning {sum(file.lines for file in survey.files):,} lines")
            clean(spark, workspace, settings, survey)
            progress.begin("Checking quality")
            gate.join()
            if validate(workspace).passed:
                progress.begin("Measuring")
                measure(spark, workspace)
                progress.begin("Scoring")
                score(spark, workspace)
            progress.begin("Writing the report")
            return report(spark, workspace)
