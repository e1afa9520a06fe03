"""The tasks of `crawlwall_scan` that need no Spark.

The jobs are imported inside each task, since Airflow parses the DAG every half minute.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from airflow.sdk import Connection, get_current_context
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import printable
from crawlwall.rules.sources import from_store, is_stored
from crawlwall.settings import load_settings
from crawlwall_dags.support.rule_tasks import MYSQL, connected_store
from crawlwall_dags.support.scan_options import folder_name, scan_options

GATE_CLOSED = "gate_closed"


def prepare() -> None:
    from crawlwall_jobs.scan.workspace import Workspace

    context = get_current_context()
    with _without_retry():
        default_out = load_settings().home / "scans" / folder_name(context["run_id"])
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

    with _without_retry():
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
    try:
        Connection.get(MYSQL)
    except AirflowNotFoundException:
        return None
    return "current"


@contextmanager
def _without_retry() -> Iterator[None]:
    try:
        yield
    except (CrawlwallError, OSError) as error:
        raise AirflowFailException("\n".join(map(printable, str(error).split("\n")))) from None
