"""What Airflow finds through the `airflow.plugins` entry point."""

from functools import cached_property

from airflow.plugins_manager import AirflowPlugin
from starlette.types import ASGIApp, Receive, Scope, Send

from crawlwall_console.published import URL_PREFIX


class Console:
    """Built at the first request: every task and DAG parse loads plugins, and the app's imports
    would cost each of them about a second."""

    @cached_property
    def app(self) -> ASGIApp:
        from crawlwall_console.app import create_app

        return create_app()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, send)


class ConsolePlugin(AirflowPlugin):
    name = "crawlwall"
    fastapi_apps = [{"name": "Crawlwall", "app": Console(), "url_prefix": URL_PREFIX}]  # noqa: RUF012
