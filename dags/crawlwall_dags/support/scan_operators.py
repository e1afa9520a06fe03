"""The tasks of `crawlwall_scan` that run in Spark."""

from typing import Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from crawlwall_console.published import DATA_DOCS, REPORT, XCOM_KEY, Published, url_path
from crawlwall_dags.support.links import ConsoleLink
from crawlwall_dags.support.scan_tasks import GATE_CLOSED, prepared
from crawlwall_dags.support.spark import SparkJobOperator

_DONE = "done"


class StageOperator(SparkJobOperator):
    """Runs the stage that its task is named after."""

    def __init__(self, *, task_id: str, **options: Any) -> None:
        super().__init__(task_id=task_id, job="scan/__main__.py", needs=(), **options)

    def arguments(self, context: Context) -> list[str]:
        return [self.task_id, str(prepared("workspace"))]

    def execute(self, context: Context) -> None:
        super().execute(context)
        context["ti"].xcom_push(_DONE, True)


class ReportLink(ConsoleLink):
    name = "Report"

    def path(self, run_id: str) -> str:
        return url_path(run_id, REPORT)


class DataDocsLink(ConsoleLink):
    name = "Data Docs"

    def path(self, run_id: str) -> str:
        return url_path(run_id, DATA_DOCS)


class ReportOperator(StageOperator):
    """Reports the decisions, or why the gate withheld them. After any other failure, nothing."""

    operator_extra_links = (ReportLink(), DataDocsLink())
    has_published = False

    def execute(self, context: Context) -> None:
        ti = context["ti"]
        scored = ti.xcom_pull(task_ids="score", key=_DONE)
        if not scored and not ti.xcom_pull(task_ids="validate", key=GATE_CLOSED):
            raise AirflowSkipException("An earlier task failed, so there is nothing to report.")
        super().execute(context)
        ti.xcom_push(XCOM_KEY, Published.at(prepared("out")).model_dump(mode="json"))
        self.has_published = True
