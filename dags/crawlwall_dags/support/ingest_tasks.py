"""The tasks of `crawlwall_ingest`. All that one knows of another is the run's record in MySQL."""

import logging
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, Context, get_current_context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from crawlwall.model.text import counted, printable
from crawlwall.settings import Settings
from crawlwall_console.connections import KAFKA, LAKE, MYSQL, REDIS, SETTINGS
from crawlwall_console.published import ingest_docs_path
from crawlwall_dags.support.alert_book import OVER_AFTER
from crawlwall_dags.support.alerts import alert, cause_of
from crawlwall_dags.support.connected import task_settings
from crawlwall_dags.support.links import ConsoleLink
from crawlwall_dags.support.spark import SparkJobOperator

if TYPE_CHECKING:
    from crawlwall.model.ingest import Run

_log = logging.getLogger(__name__)


def collectors() -> None:
    """Only Kafka's failure stops the run."""
    from crawlwall.lake.offsets import describe
    from crawlwall_dags.support.counters import counters
    from crawlwall_dags.support.problems import of_collectors

    settings, context = task_settings(KAFKA, REDIS), get_current_context()
    with counters(context) as known:
        alert(context, of_collectors(settings, known), "collectors")
    held = describe(settings).held.values()
    messages, partitions = counted(sum(map(len, held)), "message"), counted(len(held), "partition")
    _log.info("Kafka holds %s in %s.", messages, partitions)


class IngestOperator(SparkJobOperator):
    def __init__(self, **options: Any) -> None:
        super().__init__(job="ingest/__main__.py", needs=(SETTINGS, MYSQL, KAFKA, LAKE), **options)

    def arguments(self, context: Context) -> list[str]:
        return [f"--name={context['run_id']}"]

    def before_submit(self, settings: Settings, context: Context) -> None:
        from crawlwall_jobs.ingest import BRIEF_MESSAGES, backlog

        if (messages := backlog(settings, context["run_id"])) is None:
            raise AirflowSkipException("Kafka has nothing new.")
        self.is_brief = messages < BRIEF_MESSAGES

    def execute(self, context: Context) -> None:
        from crawlwall_jobs.ingest.wording import NOT_ROUTED

        try:
            super().execute(context)
        except Exception as error:
            # Failing would hold up the gate and detection for as long as a route's topic is down.
            if not (cause := cause_of(error)).startswith(NOT_ROUTED):
                raise
            alert(context, {"routes": cause}, "routes")


def validate() -> None:
    """It also judges, and alerts for, what an earlier run stored and left unjudged."""
    from crawlwall_dags.support.problems import of_ingest
    from crawlwall_jobs.ingest import validate as judge_waiting

    settings, context = task_settings(MYSQL, KAFKA), get_current_context()
    judged = judge_waiting(settings)
    # An earlier try may have judged them and then died. A run cleared next week is old news.
    since = datetime.now(UTC) - OVER_AFTER
    own = [run for run in _attempts(settings, context) if run.started_at > since]
    alert(context, of_ingest([*judged, *own]))


class DataDocsLink(ConsoleLink):
    name = "Data Docs"

    def path(self, run_id: str) -> str:
        return ingest_docs_path(run_id)


class ReportOperator(BaseOperator):
    operator_extra_links = (DataDocsLink(),)
    has_published = False

    def execute(self, context: Context) -> None:
        from crawlwall_jobs.ingest.wording import described

        if not (attempts := _attempts(task_settings(MYSQL), context)):
            raise AirflowFailException("MySQL has no record of this run. Clear the task `ingest`.")
        for run in attempts:
            for line in described(run):
                self.log.info("%s", printable(line))
        self.has_published = True


def _attempts(settings: Settings, context: Context) -> list[Run]:
    from crawlwall.lake.runs import open_runs

    with open_runs(settings) as runs:
        return runs.named(context["run_id"])
