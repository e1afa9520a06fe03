"""The Connections through which DAGs reach the services."""

import json
from typing import Any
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
            "extra": json.dumps(_mysql_options(mysql)),
        },
        "crawlwall_redis": {
            **_server(redis, default_port=6379),
            "conn_type": "redis",
            "extra": json.dumps(_redis_options(redis)),
        },
    }


def _mysql_options(url: str) -> dict[str, Any]:
    """Airflow's hook reads TLS only from `ssl` and `ssl_mode`, and would go on without it."""
    query = dict(parse_qsl(urlsplit(url).query))
    options: dict[str, Any] = {"charset": "utf8mb4", **query}
    files = ("ca", "capath", "cert", "key", "cipher")
    if tls := {name: query[f"ssl_{name}"] for name in files if f"ssl_{name}" in query}:
        options |= {"ssl": tls, "ssl_mode": "REQUIRED"}
    if query.keys() & {"ssl_ca", "ssl_capath", "ssl_verify_cert", "ssl_verify_identity"}:
        any_name = query.get("ssl_check_hostname", "").lower() in ("false", "no", "off", "0")
        options["ssl_mode"] = "VERIFY_CA" if any_name else "VERIFY_IDENTITY"
    return options


def _redis_options(url: str) -> dict[str, Any]:
    from redis.connection import parse_url

    given: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
    tls = {name: value for name, value in given.items() if name.startswith("ssl_")}
    return {"db": given.get("db", 0), "ssl": url.startswith("rediss:"), **tls}


def _server(url: str, default_port: int) -> Fields:
    parts = urlsplit(url)
    return {
        "host": parts.hostname,
        "port": parts.port or default_port,
        "login": unquote(parts.username or "") or None,
        "password": unquote(parts.password or "") or None,
    }
