"""From named values to fields, for the formats that say what each value is.

W3C fields, JSON keys and Apache's directives are all first given the name of nginx's variable for
the same thing. What nginx has no variable for is `time`, in any notation, and `uri_and_args`.
"""

from collections.abc import Callable, Collection, Mapping

from polars import Series

from crawlwall.logs.columns import as_map, cut, first_of, has, joined, number, only, present
from crawlwall.logs.formats import clf, times
from crawlwall.logs.formats.base import FIELDS

SOURCES = {
    "time": ("msec", "time_iso8601", "time_local", "time"),
    "peer": (
        "remote_addr",
        "proxy_add_x_forwarded_for",
        "realip_remote_addr",
        "proxy_protocol_addr",
    ),
    "forwarded": ("http_x_forwarded_for", "http_cf_connecting_ip", "http_x_real_ip"),
    "host": ("host", "http_host", "server_name"),
    "method": ("request_method", "request"),
    "target": ("request_uri", "request", "uri_and_args", "uri"),
    "protocol": ("server_protocol", "request"),
    "status": ("status",),
    "bytes": ("body_bytes_sent", "bytes_sent"),
    "referer": ("http_referer",),
    "user_agent": ("http_user_agent",),
    "cookie": ("http_cookie",),
    "content_type": ("content_type", "http_content_type"),
    "body": ("request_body",),
    # Not `req_id` or `http_x_request_id`, which a visitor can repeat at will.
    "request_id": ("request_id",),
    "server": ("server_addr", "hostname"),
    "connections": ("connections_active",),
}
"""For each field, the variables that can fill it, the best first."""

_NUMBERS = ("status", "bytes", "connections")
_TIMES = {
    "msec": times.epoch_time,
    "time_iso8601": times.iso_time,
    "time_local": clf.local_time,
    "time": times.any_time,
}
_FREE_TEXT = ("forwarded", "target", "referer", "user_agent", "cookie", "content_type", "body")

Decode = Callable[[str, Series], Series]
"""Undoes a format's escapes in the value of a field, or of a `header`."""


def chosen(variables: Collection[str]) -> dict[str, str]:
    """For each field that these variables can fill, the one that does."""
    best = {
        field: [each for each in names if each in variables] for field, names in SOURCES.items()
    }
    return {field: names[0] for field, names in best.items() if names}


def provided(variables: Collection[str]) -> frozenset[str]:
    fields = set(chosen(variables))
    if _cookies(variables):
        fields.add("cookie")
    if any(name.startswith("http_") for name in variables):
        fields.add("headers")
    return frozenset(fields)


def needed(variables: Collection[str], headers: tuple[str, ...]) -> list[str]:
    names = {*chosen(variables).values(), *_cookies(variables), *map(header_variable, headers)}
    return sorted(name for name in {*names, "args"} if name in variables)


def header_variable(header: str) -> str:
    return "http_" + header.lower().replace("-", "_")


def fields_of(
    value: Mapping[str, Series], headers: tuple[str, ...], decode: Decode
) -> dict[str, Series]:
    source = chosen(value)
    fields = {field: value[name] for field, name in source.items()}

    if "request" in source.values():
        request = clf.request(value["request"])
        fields |= {field: part for field, part in request.items() if source[field] == "request"}
    # In JSON logs, people put `$request_uri` under the keys `request` and `uri` too.
    if source.get("target") == "request" and source["method"] != "request":
        bare = only(value["request"].str.starts_with("/"), value["request"])
        fields["target"] = first_of(bare, fields["target"])
    if source.get("target") == "uri" and "args" in value:
        path, query = value["uri"], present(value["args"].str.strip_chars_start("?"))
        fields["target"] = joined(present(path), only(~has(path, "?"), query), separator="?")
    if source.get("target") == "uri_and_args":
        # nginx writes absent arguments as `-`.
        fields["target"] = fields["target"].str.replace(r"\?-?$|^([^?]*)-$", "$1")
    if cookies := _cookies(value):
        pairs = (f"{name[7:]}=" + present(value[name]) for name in cookies)
        fields["cookie"] = joined(*pairs, separator="; ")
    fields["time"] = _TIMES[source["time"]](fields["time"])

    fields |= {field: decode(field, fields[field]) for field in _FREE_TEXT if field in fields}
    # Some JSON tools write 200 as 200.0.
    fields |= {n: number(cut(fields[n], ".")[0], FIELDS[n]) for n in _NUMBERS if n in fields}
    if logged := [name for name in headers if header_variable(name) in value]:
        sent = {name: present(decode("header", value[header_variable(name)])) for name in logged}
        fields["headers"] = as_map(sent)
    return fields


def _cookies(variables: Collection[str]) -> list[str]:
    """Single cookies stand in when the whole header is not logged."""
    single = sorted(name for name in variables if name.startswith("cookie_"))
    return [] if "http_cookie" in variables else single
