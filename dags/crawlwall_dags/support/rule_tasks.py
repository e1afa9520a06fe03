"""The rule store through Airflow's Connections, and the task of `crawlwall_rule_refresh`."""

from contextlib import closing
from typing import TYPE_CHECKING

from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowFailException

from crawlwall.model.errors import CrawlwallError
from crawlwall_console.connections import MYSQL, REDIS
from crawlwall_dags.support.connected import task_settings

if TYPE_CHECKING:
    from crawlwall.rules.store.store import RuleStore


def connected_store() -> RuleStore:
    from airflow.providers.mysql.hooks.mysql import MySqlHook

    from crawlwall.rules.store.database import Database
    from crawlwall.rules.store.store import RuleStore

    return RuleStore(Database.through(MySqlHook(mysql_conn_id=MYSQL).get_conn, MYSQL))


def refresh() -> str:
    """Returns the stamp of the version in force."""
    from crawlwall.rules.notices import Notices
    from crawlwall.rules.refresh import refresh as refresh_rules
    from crawlwall.rules.store.database import OutageError

    notices = Notices.at(task_settings(MYSQL, REDIS).redis_address())
    store = connected_store()
    dag_run = get_current_context()["dag_run"]
    triggered = dag_run.run_type in ("manual", "operator_triggered")
    requested_by = (dag_run.triggering_user_name or "Airflow")[:100] if triggered else None
    try:
        with closing(store), closing(notices):
            return refresh_rules(store, notices, requested_by).stamp
    except OutageError:
        raise
    except CrawlwallError as error:
        raise AirflowFailException(str(error)) from None
