"""The settings of the console's pages, which run in Airflow's API server."""

from airflow.models import Connection
from airflow.sdk.exceptions import AirflowNotFoundException
from pydantic import ValidationError

from crawlwall.model.errors import UsageError
from crawlwall.settings import Settings, load_settings
from crawlwall_console.connections import MYSQL, SOURCES


def server_settings() -> Settings:
    """Read for each request, so that an edit of the Connection needs no restart."""
    try:
        settings = Settings(**SOURCES[MYSQL].read(Connection.get_connection_from_secrets(MYSQL)))
    except AirflowNotFoundException:
        settings = load_settings()
    except ValidationError:
        settings = None
    if not settings or not settings.mysql_url:
        raise UsageError(f"Airflow needs the Connection {MYSQL}, with {SOURCES[MYSQL].wanted}.")
    return settings
