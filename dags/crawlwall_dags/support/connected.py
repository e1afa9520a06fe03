"""The one way for a task, and any Spark job that it starts, to get its settings."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException
from airflow.sdk.log import mask_secret

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.text import printable
from crawlwall.settings import Settings, load_settings
from crawlwall_console.connections import SETTINGS, SOURCES

EVERY_SERVICE = tuple(SOURCES)


def task_settings(*needed: str) -> Settings:
    """This machine's settings, overridden by the `needed` Connections and `crawlwall_settings`.

    They pass through the environment of the task's own process. So a Spark job inherits exactly
    the same, and no secret is on a command line, in Spark's configuration or in a rendered field.
    """
    with without_retry():
        for name in dict.fromkeys((SETTINGS, *needed)):
            if connection := find_connection(name):
                for setting, value in SOURCES[name].read(connection).items():
                    text = value if isinstance(value, str) else json.dumps(value)
                    os.environ[f"CRAWLWALL_{setting.upper()}"] = "" if value is None else text
        settings = load_settings()
        for name in needed:
            if not getattr(settings, SOURCES[name].setting):
                raise UsageError(
                    f"Airflow needs the Connection {name}, with {SOURCES[name].wanted}. "
                    "`crawlwall connections` writes them all, to import."
                )
    # Airflow hides the passwords by itself, but not as a URL spells them.
    for url in filter(None, (settings.mysql_url, settings.redis_url)):
        mask_secret(url.get_secret_value().partition("://")[2])
    return settings


def find_connection(name: str) -> Connection | None:
    try:
        connection: Connection = Connection.get(name)
    except AirflowNotFoundException:
        return None
    return connection


@contextmanager
def without_retry(*kinds: type[Exception]) -> Iterator[None]:
    """Fail the task at once, with the message alone, for what a second try would not mend."""
    lasting: tuple[type[Exception], ...] = (CrawlwallError, *kinds)
    try:
        yield
    except lasting as error:
        raise AirflowFailException("\n".join(map(printable, str(error).split("\n")))) from None
