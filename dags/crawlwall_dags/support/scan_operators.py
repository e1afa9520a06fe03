"""The tasks of `crawlwall_scan` that run in Spark."""

import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import BaseOperator, BaseOperatorLink, Connection, Context, conf
from airflow.sdk.exceptions import AirflowSkipException

import crawlwall_jobs
from crawlwall.settings import load_settings
from crawlwall_console.published import DATA_DOCS, REPORT, XCOM_KEY, Published, url_path
from crawlwall_dags.support.scan_tasks import GATE_CLOSED, prepared

_JOB = Path(crawlwall_jobs.__file__).parent / "scan" / "__main__.py"
_SPARK = "crawlwall_spark"
_DONE = "done"


class StageOperator(SparkSubmitOperator):
    """Runs the stage that its task is named after."""

    # No field is a template, so braces in a path stay braces.
    template_fields = ()

    def __init__(self, *, task_id: str, **options: Any) -> None:
        super().__init__(
            task_id=task_id,
            application=str(_JOB),
            name=f"crawlwall-{task_id}",
            conn_id=_SPARK,
            **options,
        )

    def execute(self, context: Context) -> None:
        from crawlwall_jobs.session import launch_conf

        self.conf = launch_conf(load_settings(), Connection.get(_SPARK).host or "")
        self.env_vars = {"PYSPARK_PYTHON": sys.executable, "PYSPARK_DRIVER_PYTHON": sys.executable}
        self.application_args = [self.task_id, str(prepared("workspace"))]
        super().execute(context)
        context["ti"].xcom_push(_DONE, True)


class ReportLink(BaseOperatorLink):
    name = "Report"
    page = REPORT

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        if not getattr(operator, "has_published", False):
            return ""
        root = urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")
        return root + url_path(ti_key.run_id, self.page)


class DataDocsLink(ReportLink):
    name = "Data Docs"
    page = DATA_DOCS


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
