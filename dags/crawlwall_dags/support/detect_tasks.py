"""The task of `crawlwall_detect`."""

from typing import Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from crawlwall.settings import Settings
from crawlwall_console.connections import LAKE, MYSQL, REDIS
from crawlwall_dags.support.spark import SparkJobOperator


class DetectOperator(SparkJobOperator):
    def __init__(self, **options: Any) -> None:
        super().__init__(job="detect/__main__.py", needs=(MYSQL, REDIS, LAKE), **options)

    def before_submit(self, settings: Settings, context: Context) -> None:
        from crawlwall_jobs.detect.work import outlook
        from crawlwall_jobs.ingest import BRIEF_MESSAGES

        reason, messages = outlook(settings)
        if not reason:
            raise AirflowSkipException("Nothing is new, and no long window has closed.")
        self.log.info(reason)
        self.is_brief = messages < BRIEF_MESSAGES
