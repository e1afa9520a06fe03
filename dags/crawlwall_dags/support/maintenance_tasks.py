"""The task of `crawlwall_maintenance`."""

from typing import Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from crawlwall.settings import Settings
from crawlwall_dags.support.connected import EVERY_SERVICE
from crawlwall_dags.support.spark import SparkJobOperator


class MaintenanceOperator(SparkJobOperator):
    def __init__(self, **options: Any) -> None:
        # Without the retention in `crawlwall_settings`, the default would delete too much.
        super().__init__(job="maintenance/__main__.py", needs=EVERY_SERVICE, **options)

    def before_submit(self, settings: Settings, context: Context) -> None:
        from crawlwall.lake.runs import open_runs

        run = context["dag_run"]
        with open_runs(settings) as runs:
            if run.run_type == "scheduled" and not runs.any_before(run.run_after):
                raise AirflowSkipException("Nothing had been ingested when this round was due.")
