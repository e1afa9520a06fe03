"""The tasks that copy from and to a user's MySQL."""

import json
import os
from collections.abc import Iterable
from typing import Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException
from airflow.sdk.log import mask_secret
from pydantic import ValidationError

from crawlwall.model.errors import UsageError
from crawlwall.model.imports import Import
from crawlwall.settings import Settings
from crawlwall_console.connections import LAKE, MYSQL, SOURCES
from crawlwall_dags.support.connected import find_connection, without_retry
from crawlwall_dags.support.spark import SparkJobOperator
from crawlwall_jobs.transfer import URLS


class _TransferOperator(SparkJobOperator):
    def __init__(self, **options: Any) -> None:
        super().__init__(job="transfer/__main__.py", needs=(MYSQL, LAKE), **options)
        self.given: list[str] = []

    def arguments(self, context: Context) -> list[str]:
        return self.given


class ImportOperator(_TransferOperator):
    def before_submit(self, settings: Settings, context: Context) -> None:
        with without_retry():
            if not (wanted := _wanted(dict(context["params"]), settings)):
                raise AirflowSkipException(
                    "Neither the form nor the setting `imports` names a table."
                )
            _hand_over(each.connection for each in wanted)
        self.given = ["--imports", *(each.model_dump_json() for each in wanted)]


class ExportOperator(_TransferOperator):
    def before_submit(self, settings: Settings, context: Context) -> None:
        if not (name := context["params"]["export"] or settings.report_export):
            raise AirflowSkipException(
                "Neither the form nor the setting `report_export` names a MySQL."
            )
        with without_retry():
            _hand_over([name])
        self.given, self.is_brief = [f"--export={name}"], True


def _wanted(form: dict[str, Any], settings: Settings) -> list[Import]:
    if not (form["table"] or form["connection"]):
        return [
            each.model_copy(update={"whole": each.whole or form["whole"]})
            for each in settings.imports
        ]
    try:
        return [Import(**form)]
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"][:1]), fault["msg"].removeprefix("Value error, ")])
        raise UsageError(f"The form is wrong. {cause}") from None


def _hand_over(names: Iterable[str]) -> None:
    """Through the environment, as the settings go."""
    os.environ[URLS] = json.dumps({name: _url(name) for name in set(names)})


def _url(name: str) -> str:
    connection = find_connection(name)
    if not (
        connection and connection.conn_type == "mysql" and connection.host and connection.schema
    ):
        raise UsageError(
            f"Airflow needs a MySQL Connection {name}, with a host, a database and a login."
        )
    try:
        url: str = SOURCES[MYSQL].read(connection)["mysql_url"]
    except UsageError as error:
        raise UsageError(str(error).replace(MYSQL, name)) from None
    address = url.partition("://")[2]
    mask_secret(address)
    return f"mysql+pymysql://{address}"
