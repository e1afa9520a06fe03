"""The tasks of `crawlwall_scan` that need no Spark.

The jobs are imported inside each task, since Airflow parses the DAG again and again.
"""

from contextlib import closing
from pathlib import Path

from airflow.sdk import get_current_context

from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.sources import from_store, is_stored
from crawlwall_console.connections import MYSQL
from crawlwall_dags.support.connected import find_connection, task_settings, without_retry
from crawlwall_dags.support.rule_tasks import connected_store
from crawlwall_dags.support.scan_options import folder_name, scan_options

GATE_CLOSED = "gate_closed"


def prepare() -> None:
    from crawlwall_jobs.scan.workspace import Workspace

    context = get_current_context()
    with without_retry(OSError):
        default_out = task_settings().home / "scans" / folder_name(context["run_id"])
        options = scan_options(context["params"], default_out, _default_rules())
        stored = None
        if options.rules and is_stored(options.rules):
            with closing(connected_store()) as store:
                stored = from_store(store, options.rules)
        workspace = Workspace.create(options, rules=stored)
    context["ti"].xcom_push("workspace", str(workspace.path))
    context["ti"].xcom_push("out", str(options.out))


def validate() -> None:
    from crawlwall_jobs.scan.validate import validate as check
    from crawlwall_jobs.scan.workspace import Workspace

    with without_retry(OSError):
        result = check(Workspace(prepared("workspace")))
        if not result.passed:
            get_current_context()["ti"].xcom_push(GATE_CLOSED, True)
            causes = map(str, result.failures)
            raise CrawlwallError("\n".join(["The quality gate is closed.", *causes]))


def discard() -> None:
    from crawlwall_jobs.scan.workspace import Workspace

    Workspace(prepared("workspace")).discard()


def prepared(key: str) -> Path:
    """Read when a task runs and not through a template, since the path holds the form's text."""
    return Path(get_current_context()["ti"].xcom_pull(task_ids=prepare.__name__, key=key))


def _default_rules() -> str | None:
    """What the operator has published, unless this Airflow has no rule store."""
    return "current" if find_connection(MYSQL) else None
