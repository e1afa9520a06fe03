"""From named values to fields, for the formats that say what each value is.

W3C fields, JSON keys and Apache's directives are all first given the name of nginx's variable for
the same thing. What nginx has no variable for is `time`, in any notation, and `uri_and_args`.
"""

from collections.abc import Callable, Collection, Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.columns import before, present
from crawlwall.logs.formats import clf, times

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

_NUMBERS = {"status": "int", "bytes": "bigint", "connections": "int"}
_FREE_TEXT = ("forwarded", "target", "referer", "user_agent", "cookie", "content_type", "body")

Decode = Callable[[str, Column], Column]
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


def with_fields(
    frame: DataFrame,
    values: Mapping[str, Column],
    headers: tuple[str, ...],
    decode: Decode = lambda _, value: value,
) -> tuple[DataFrame, dict[str, Column]]:
    columns = {name: f"_value{number}" for number, name in enumerate(needed(values, headers))}
    frame = frame.withColumns({column: values[name] for name, column in columns.items()})
    value = {name: F.col(column) for name, column in columns.items()}
    source = chosen(values)
    fields = {field: value[name] for field, name in source.items()}

    if "request" in source.values():
        frame, request = clf.with_request(frame, value["request"])
        fields |= {field: part for field, part in request.items() if source[field] == "request"}
    # In JSON logs, people put `$request_uri` under the keys `request` and `uri` too.
    if source.get("target") == "request" and source["method"] != "request":
        bare = F.when(value["request"].startswith("/"), value["request"])
        fields["target"] = F.coalesce(bare, fields["target"])
    if source.get("target") == "uri" and "args" in value:
        path, query = value["uri"], present(F.ltrim(value["args"], F.lit("?")))
        fields["target"] = F.concat_ws("?", present(path), F.when(~path.contains("?"), query))
    if source.get("target") == "uri_and_args":
        # nginx writes absent arguments as `-`.
        fields["target"] = F.regexp_replace(fields["target"], r"\?-?\z|^([^?]*)-\z", "$1")
    if cookies := _cookies(values):
        pairs = (F.concat(F.lit(f"{name[7:]}="), present(value[name])) for name in cookies)
        fields["cookie"] = F.concat_ws("; ", *pairs)
    frame, fields["time"] = _with_time(frame, source["time"], fields["time"])

    texts = [field for field in _FREE_TEXT if field in fields]
    frame = frame.withColumns({f"_{field}_logged": fields[field] for field in texts})
    fields |= {field: decode(field, F.col(f"_{field}_logged")) for field in texts}
    for field in _NUMBERS.keys() & fields.keys():
        # A failed cast costs an exception, and `-` is common. Some JSON tools write 200 as 200.0.
        fields[field] = present(before(fields[field], ".")).try_cast(_NUMBERS[field])
    if logged := [name for name in dict.fromkeys(headers) if header_variable(name) in value]:
        found = (present(decode("header", value[header_variable(name)])) for name in logged)
        fields["headers"] = F.map_from_arrays(F.lit(logged), F.array(*found))
    return frame, fields


def _with_time(frame: DataFrame, variable: str, text: Column) -> tuple[DataFrame, Column]:
    match variable:
        case "msec":
            return frame, times.epoch_time(text)
        case "time_iso8601":
            return frame, times.iso_time(text)
        case "time_local":
            return clf.with_time(frame, text)
    return times.with_any_time(frame, text)


def _cookies(variables: Collection[str]) -> list[str]:
    """Single cookies stand in when the whole header is not logged."""
    single = sorted(name for name in variables if name.startswith("cookie_"))
    return [] if "http_cookie" in variables else single
