"""Airflow's API server as the console's host."""

from typing import Any

from airflow.api.common.trigger_dag import trigger_dag
from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import get_user
from airflow.configuration import conf
from airflow.exceptions import DagNotFound
from airflow.models import Connection, DagModel, DagRun
from airflow.models.xcom import XComModel
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType
from pydantic import ValidationError
from sqlalchemy import select

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings
from crawlwall_console.host import RunState
from crawlwall_console.published import REPORT_TASK, SCAN_DAG, XCOM_KEY, Published
from crawlwall_console.server_settings import server_settings


class AirflowHost:
    login = staticmethod(get_user)

    @property
    def secret(self) -> str:
        return conf.get_mandatory_value("api", "secret_key")

    def login_url(self, then: str) -> str:
        return get_auth_manager().get_url_login(next_url=then)

    def name_of(self, user: Any) -> str:
        return str(user.get_name())

    def may_read_logs(self, user: Any, dag: str) -> bool:
        return get_auth_manager().is_authorized_dag(
            method="GET", access_entity=DagAccessEntity.TASK_LOGS, details=_details(dag), user=user
        )

    def may_trigger(self, user: Any, dag: str) -> bool:
        return get_auth_manager().is_authorized_dag(
            method="POST", access_entity=DagAccessEntity.RUN, details=_details(dag), user=user
        )

    def settings(self) -> Settings:
        return server_settings(_connection)

    def trigger(self, dag: str, run_id: str, conf: dict[str, Any], author: str) -> None:
        by = DagRunTriggeredByType.UI
        try:
            trigger_dag(dag, triggered_by=by, triggering_user_name=author, run_id=run_id, conf=conf)
        except DagNotFound:
            raise CrawlwallError(f"Airflow has not loaded the DAG {dag}") from None

    def run_state(self, dag: str, run_id: str) -> RunState:
        run = select(DagRun.state).where(DagRun.dag_id == dag, DagRun.run_id == run_id)
        with create_session() as session:
            paused = session.scalar(select(DagModel.is_paused).where(DagModel.dag_id == dag))
            return RunState(session.scalar(run), bool(paused))

    def published(self, run_id: str) -> Published | None:
        query = XComModel.get_many(
            run_id=run_id, key=XCOM_KEY, task_ids=REPORT_TASK, dag_ids=SCAN_DAG
        )
        with create_session() as session:
            if not (entry := session.scalars(query.limit(1)).first()):
                return None
            try:
                return Published.model_validate(XComModel.deserialize_value_primitives(entry))
            except ValidationError:
                return None


def _details(dag: str) -> DagDetails:
    return DagDetails(id=dag, team_name=DagModel.get_team_name(dag))


def _connection(name: str) -> Connection | None:
    try:
        return Connection.get_connection_from_secrets(name)
    except AirflowNotFoundException:
        return None
