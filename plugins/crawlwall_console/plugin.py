"""What Airflow finds through the `airflow.plugins` entry point."""

from functools import cached_property
from urllib.parse import quote, urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin
from starlette.types import ASGIApp, Receive, Scope, Send

from crawlwall_console.published import URL_PREFIX

_ROOT = urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")
_WALL = "data:image/svg+xml," + quote(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="#cf4520" '
    'stroke-width="2" stroke-linejoin="round"><path d="M2 4h20v16H2zM2 9.3h20M2 14.7h20M12 4v5.3'
    'M7 9.3v5.4M17 9.3v5.4M12 14.7V20"/></svg>'
)


class Console:
    """Built at the first request: every task and DAG parse loads plugins, and the app's imports
    would cost each of them about a second."""

    @cached_property
    def app(self) -> ASGIApp:
        from crawlwall_console.airflow_host import AirflowHost
        from crawlwall_console.app import create_app

        return create_app(AirflowHost())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, send)


class ConsolePlugin(AirflowPlugin):
    name = "crawlwall"
    fastapi_apps = [{"name": "Crawlwall", "app": Console(), "url_prefix": URL_PREFIX}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Crawlwall",
            "href": f"{_ROOT}{URL_PREFIX}/",
            "url_route": "crawlwall",
            "destination": "nav",
            "nav_top_level": True,
            "icon": _WALL,
        }
    ]
