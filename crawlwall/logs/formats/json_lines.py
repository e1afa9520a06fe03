"""One JSON object on each line, from nginx, Caddy, Traefik or any server whose keys are mapped."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from polars import Series

from crawlwall.logs.columns import cases, first_of, only
from crawlwall.logs.formats import json_keys, times, variables
from crawlwall.logs.formats.base import Format
from crawlwall.logs.formats.json_keys import Key
from crawlwall.logs.formats.json_objects import Objects, as_text, decoded
from crawlwall.model.lines import Reason

NAMES = ("json", "caddy", "traefik-json")

_REDACTED = "REDACTED"
_MAX_DEPTH = 8


@dataclass(frozen=True)
class JsonLines(Format):
    server: str
    keys: tuple[tuple[str, tuple[Key, ...]], ...]
    """Each variable, and the keys that may hold it, the best first."""
    unseen: frozenset[str] = frozenset()
    """Variables that are read if they turn up, but that this log does not seem to keep."""

    @property
    def name(self) -> str:
        return self.server

    @property
    def provides(self) -> frozenset[str]:
        return variables.provided(dict(self.keys).keys() - self.unseen)

    def read(self, text: Series, headers: tuple[str, ...]) -> Mapping[str, Series]:
        objects = Objects(list(map(decoded, text.to_list())))
        keys = {**_header_keys(self.server, headers), **dict(self.keys)}
        values = {
            name: first_of(*map(objects.texts, keys[name]))
            for name in variables.needed(keys, headers)
        }
        fields = variables.fields_of(values, headers, _unredacted)
        no_request = values["remote_addr"].is_null()
        fields["reason"] = cases((no_request, Reason.UNRECOGNISED))
        if self.server != "json":
            # These servers write their own messages to the same stream. Caddy's errors repeat a
            # request that has its own line too.
            level, logger = objects.texts(("level",)), objects.texts(("logger",))
            other = no_request | ~logger.str.starts_with("http.log.access")
            fields["skip"] = level.is_not_null() & other
        return fields


def _unredacted(field: str, value: Series) -> Series:
    """Caddy hides cookies by default. Taking its word for one would give everybody one session."""
    return only(value != _REDACTED, value) if field in ("cookie", "header") else value


def _header_keys(server: str, headers: Iterable[str]) -> dict[str, tuple[Key, ...]]:
    def key(header: str) -> Key:
        name = "-".join(word.capitalize() for word in header.split("-"))
        return ("request", "headers", name) if server == "caddy" else (f"request_{name}",)

    fixed = headers if server != "json" else ()
    return {variables.header_variable(header): (key(header),) for header in fixed}


def recognise(
    sample: list[str], name: str | None, json_fields: Mapping[str, str] | None = None
) -> tuple[Format, int] | None:
    objects = objects_in(sample)
    if not objects and not name:
        return None
    seen = {key for flat in objects for key, value in flat.items() if _text(value) != _REDACTED}
    own = json_keys.mapped(json_fields or {}, seen)
    server = name or _server(seen)
    if server == "json":
        keys = _any_keys(objects, seen, own)
    else:
        fixed = json_keys.CADDY if server == "caddy" else json_keys.TRAEFIK
        keys = {**_header_keys(server, json_keys.COMMON_HEADERS), **fixed}
        keys |= {variable: paths for variable, paths in own.items() if paths[0] in seen}
    # Caddy logs every header, so one that is missing was not sent.
    optional = {"http_cookie"} if server == "caddy" else keys.keys()
    unseen = frozenset(variable for variable in optional if seen.isdisjoint(keys[variable]))
    layout = JsonLines(server, tuple(sorted(keys.items())), unseen)

    def fits(flat: dict[Key, Any]) -> bool:
        has_time = any(times.is_time(_text(flat.get(key))) for key in keys["time"])
        return has_time and any(key in flat for key in keys["remote_addr"])

    is_access_log = name or own or "target" in layout.provides
    return layout, sum(map(fits, objects)) if is_access_log else 0


def _server(seen: set[Key]) -> str:
    if ("request", "uri") in seen and ("ts",) in seen:
        return "caddy"
    return "traefik-json" if ("RequestPath",) in seen else "json"


def _any_keys(
    objects: list[dict[Key, Any]], seen: set[Key], own: dict[str, tuple[Key, ...]]
) -> dict[str, tuple[Key, ...]]:
    timed = {key for flat in objects for key, value in flat.items() if times.is_time(_text(value))}
    keys = {"time": (("time",),), "remote_addr": (("remote_addr",),)} | json_keys.usual(seen, timed)
    if own.keys() & {"request", "uri"}:
        keys = {name: key for name, key in keys.items() if name not in ("request", "request_uri")}
    return keys | own


def objects_in(sample: list[str]) -> list[dict[Key, Any]]:
    return [flat for line in sample if (flat := dict(_leaves(decoded(line), ())))]


def _leaves(value: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, dict) and len(key) < _MAX_DEPTH:
        for name, inner in value.items():
            yield from _leaves(inner, (*key, name))
    else:
        yield key, value


def _text(value: Any) -> str:
    return _REDACTED if value == [] else as_text(value) or ""
