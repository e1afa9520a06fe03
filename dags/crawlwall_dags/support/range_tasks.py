"""The task of `crawlwall_range_refresh`."""

from contextlib import closing

from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowException, AirflowSkipException

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import printable
from crawlwall_console.connections import MYSQL
from crawlwall_dags.support.connected import task_settings
from crawlwall_dags.support.rule_tasks import connected_store


def refresh() -> None:
    """Jobs find the new version in MySQL within seconds."""
    if not task_settings().refresh_ranges:
        raise AirflowSkipException("The setting refresh_ranges is off, so nothing is fetched.")
    from crawlwall.rules.range_refresh import refresh_ranges

    settings, any_change = task_settings(MYSQL), get_current_context()["params"]["any_change"]
    try:
        with closing(connected_store()) as store:
            outcome = refresh_ranges(store, settings, any_change=any_change)
    except CrawlwallError as error:
        raise AirflowException("\n".join(map(printable, str(error).split("\n")))) from None
    print(*outcome.changes, f"{outcome.version.stamp} is in force.", sep="\n")
