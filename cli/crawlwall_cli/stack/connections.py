"""The Connections through which DAGs reach the services."""

import json
from urllib.parse import parse_qsl, unquote, urlsplit

from crawlwall.settings import Settings

Fields = dict[str, str | int | None]


def connections(settings: Settings) -> dict[str, Fields]:
    mysql, redis = settings.database_url(), settings.redis_address()
    return {
        "crawlwall_mysql": {
            **_server(mysql, default_port=3306),
            "conn_type": "mysql",
            "schema": unquote(urlsplit(mysql).path[1:]),
            "extra": json.dumps({"charset": "utf8mb4", **dict(parse_qsl(urlsplit(mysql).query))}),
        },
        "crawlwall_redis": {
            **_server(redis, default_port=6379),
            "conn_type": "redis",
            "extra": json.dumps(
                {"db": int(urlsplit(redis).path[1:] or 0), "ssl": redis.startswith("rediss:")}
            ),
        },
    }


def _server(url: str, default_port: int) -> Fields:
    parts = urlsplit(url)
    return {
        "host": parts.hostname,
        "port": parts.port or default_port,
        "login": unquote(parts.username or "") or None,
        "password": unquote(parts.password or "") or None,
    }
