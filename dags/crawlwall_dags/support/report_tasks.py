"""The tasks of `crawlwall_reports`."""

from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from airflow.sdk import Context, Param
from airflow.sdk.exceptions import AirflowSkipException

from crawlwall.settings import Settings
from crawlwall_console.connections import LAKE, MYSQL
from crawlwall_dags.support.connected import without_retry
from crawlwall_dags.support.spark import SparkJobOperator
from crawlwall_jobs.reports import days_between

_DAY: dict[str, Any] = {"type": ["null", "string"], "format": "date"}

FORM = {
    "first": Param(
        None, "Days with new requests are made in any case.", title="Make again from", **_DAY
    ),
    "last": Param(None, "If empty, only the first.", title="Up to and including", **_DAY),
    "export": Param(
        None,
        "A MySQL Connection that gets the report tables. If empty, the setting report_export.",
        title="Export to",
        type=["null", "string"],
    ),
}


class ReportsOperator(SparkJobOperator):
    def __init__(self, **options: Any) -> None:
        super().__init__(job="reports/__main__.py", needs=(MYSQL, LAKE), **options)
        self.again: list[date] = []

    def before_submit(self, settings: Settings, context: Context) -> None:
        from crawlwall.lake.runs import open_runs

        run, form = context["dag_run"], context["params"]
        with without_retry():
            first, last = (form[end] and date.fromisoformat(form[end]) for end in ("first", "last"))
            self.again = days_between(first, last, settings)
        if run.run_type != "manual" and run.logical_date:
            self.again.append(day_before(run.logical_date, settings))
        with open_runs(settings) as runs:
            if not runs.gated().through or (
                run.run_type == "scheduled" and not runs.any_before(run.run_after)
            ):
                raise AirflowSkipException("Nothing had been ingested when this run was due.")

    def arguments(self, context: Context) -> list[str]:
        return [day.isoformat() for day in self.again]


def day_before(time: datetime, settings: Settings) -> date:
    return time.astimezone(ZoneInfo(settings.report_time_zone)).date() - timedelta(1)
