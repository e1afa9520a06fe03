"""The settings of the console's pages, which run in Airflow's API server."""

from collections.abc import Callable

from pydantic import ValidationError

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings, load_settings
from crawlwall_console.connections import MYSQL, REDIS, SETTINGS, SOURCES, Connection


def server_settings(find: Callable[[str], Connection | None]) -> Settings:
    """Read for each request, so that an edit of a Connection needs no restart."""
    values = load_settings().model_dump(exclude_unset=True)
    for name in (SETTINGS, MYSQL, REDIS):
        if connection := find(name):
            values |= SOURCES[name].read(connection)
    try:
        settings = Settings(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise CrawlwallError(
            f"Airflow's Connections give a wrong {fault['loc'][0]}: {fault['msg']}"
        ) from None
    for name in (MYSQL, REDIS):
        if not getattr(settings, SOURCES[name].setting):
            raise CrawlwallError(
                f"Airflow needs the Connection {name}, with {SOURCES[name].wanted}."
            )
    return settings
