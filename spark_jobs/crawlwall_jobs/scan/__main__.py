"""One Spark stage of a scan, as a `spark-submit` application: STAGE WORKSPACE."""

import argparse
import sys
from pathlib import Path

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import printable
from crawlwall.settings import load_settings
from crawlwall_jobs.parsing import spark_on_logs
from crawlwall_jobs.scan.clean import clean
from crawlwall_jobs.scan.measure import measure
from crawlwall_jobs.scan.report import report
from crawlwall_jobs.scan.score import score
from crawlwall_jobs.scan.workspace import Workspace
from crawlwall_jobs.session import spark_session

LATER_STAGES = {"measure": measure, "score": score, "report": report}


def run_stage(stage: str, workspace: Workspace) -> None:
    settings = load_settings()
    if stage == "clean":
        with spark_on_logs(workspace.plan.options, settings, workspace.path) as (spark, survey):
            clean(spark, workspace, settings, survey)
    else:
        with spark_session(settings) as spark:
            LATER_STAGES[stage](spark, workspace)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["clean", *LATER_STAGES])
    parser.add_argument("workspace", type=Path)
    arguments = parser.parse_args()
    try:
        run_stage(arguments.stage, Workspace(arguments.workspace))
    except CrawlwallError as error:
        sys.exit(f"Error: {printable(str(error))}")
