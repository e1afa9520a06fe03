"""Which key holds which variable in the JSON logs of nginx, Caddy and Traefik."""

from collections.abc import Collection, Mapping

from crawlwall.logs.formats import variables
from crawlwall.model.errors import UsageError

Key = tuple[str, ...]
"""The path to a value through nested objects."""

COMMON_HEADERS = ("user-agent", "referer", "cookie", "content-type", "x-forwarded-for")

CADDY: dict[str, tuple[Key, ...]] = {
    "time": (("ts",),),
    # `client_ip` is what Caddy made of its own trusted proxies. Older versions lack it.
    "remote_addr": (("request", "client_ip"), ("request", "remote_ip"), ("request", "remote_addr")),
    "host": (("request", "host"),),
    "request_method": (("request", "method"),),
    "request_uri": (("request", "uri"),),
    "server_protocol": (("request", "proto"),),
    "status": (("status",),),
    "body_bytes_sent": (("size",),),
}
TRAEFIK: dict[str, tuple[Key, ...]] = {
    "time": (("StartUTC",), ("StartLocal",), ("time",)),
    "remote_addr": (("ClientAddr",), ("ClientHost",)),
    # Traefik copies X-Forwarded-For into `ClientHost`.
    "http_x_forwarded_for": (("ClientHost",),),
    "host": (("RequestHost",), ("RequestAddr",)),
    "request_method": (("RequestMethod",),),
    "request_uri": (("RequestPath",),),
    "server_protocol": (("RequestProtocol",),),
    "status": (("DownstreamStatus",),),
    "body_bytes_sent": (("DownstreamContentSize",),),
}

_USUAL = {
    "time": "msec time_iso8601 @timestamp timestamp time time_local ts datetime date start_time",
    "remote_addr": "remote_addr remote_ip remote_address client_ip client_addr client ip src_ip",
    "http_x_forwarded_for": "http_x_forwarded_for x_forwarded_for x_forward_for forwarded_for xff",
    "host": "host vhost http_host server_name domain",
    "request": "request request_line",
    "request_method": "request_method method http_method verb",
    "request_uri": "request_uri request_url target",
    "uri": "uri url path request_path uri_path",
    "args": "args query_string query request_query uri_query",
    "server_protocol": "server_protocol protocol request_proto proto",
    "status": "status status_code response_status response_code",
    "body_bytes_sent": "body_bytes_sent bytes_sent bytes size response_size",
    "http_referer": "http_referer http_referrer referer referrer",
    "http_user_agent": "http_user_agent user_agent agent ua",
    "http_cookie": "http_cookie cookie cookies",
    "content_type": "http_content_type content_type",
    "request_body": "request_body body",
    "request_id": "request_id",
    "server_addr": "server_addr server_ip hostname",
    "connections_active": "connections_active",
}
_MAPPABLE = {
    **{field: names[0] for field, names in variables.SOURCES.items() if field != "peer"},
    "time": "time",
    "client": "remote_addr",
    "request": "request",
    "path": "uri",
    "query": "args",
}


def check_mapping(json_fields: Mapping[str, str]) -> None:
    for field, key in json_fields.items():
        if field not in _MAPPABLE or not key:
            raise UsageError(
                f"setting json_fields: {field} = {key!r} is not a field and the key that holds "
                f"it. The fields are {', '.join(sorted(_MAPPABLE))}"
            )


def mapped(json_fields: Mapping[str, str], seen: Collection[Key]) -> dict[str, tuple[Key, ...]]:
    """A dot in a key leads into an object, unless the log has a key with that very dot."""
    spelt = {".".join(key): key for key in seen}
    return {
        _MAPPABLE[field]: (spelt.get(key, tuple(key.split("."))),)
        for field, key in json_fields.items()
    }


def usual(seen: Collection[Key], times: Collection[Key]) -> dict[str, tuple[Key, ...]]:
    """nginx's logs have no fixed keys. `times` are those that hold a readable time."""
    top = [key for key in sorted(seen) if len(key) == 1]
    keys: dict[str, tuple[Key, ...]] = {
        key[0]: (key,) for key in top if key[0].startswith(("http_", "cookie_"))
    }
    spelt = {_folded(key[0]): key for key in top}
    for variable, names in _USUAL.items():
        found = [spelt[name] for name in map(_folded, names.split()) if name in spelt]
        if found := [key for key in found if variable != "time" or key in times]:
            keys[variable] = (found[0],)
    return keys


def _folded(name: str) -> str:
    """`userAgent` and `user-agent` are `user_agent`."""
    return name.lower().replace("_", "").replace("-", "")
