"""The task of `crawlwall_watchdog`."""

import time

from airflow.sdk import Context, get_current_context
from airflow.sdk.exceptions import AirflowFailException

from crawlwall.model.text import counted
from crawlwall_console.connections import MYSQL, REDIS
from crawlwall_dags.support.alerts import alert, alert_failure
from crawlwall_dags.support.connected import task_settings


class UnwellError(AirflowFailException):
    """The watchdog works, and has alerted for what does not."""


def watch() -> None:
    from crawlwall_dags.support.counters import counters
    from crawlwall_dags.support.problems import of_enforcement

    settings, context = task_settings(MYSQL, REDIS), get_current_context()
    with counters(context) as known:
        if problems := of_enforcement(settings, known):
            time.sleep(context["params"]["patience"])
            problems = of_enforcement(settings, known)
        alert(context, problems)
    if problems:
        raise UnwellError(f"Found {counted(len(problems), 'problem')}, listed above.")


def failed(context: Context) -> None:
    if not isinstance(context.get("exception"), UnwellError):
        alert_failure(context)
