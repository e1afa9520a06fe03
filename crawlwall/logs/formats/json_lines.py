"""One JSON object on each line, from nginx, Caddy, Traefik or any server whose keys are mapped."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, StringType, StructField, StructType

from crawlwall.logs.columns import swap
from crawlwall.logs.formats import clf, json_keys, times, variables
from crawlwall.logs.formats.base import Format
from crawlwall.logs.formats.json_keys import Key
from crawlwall.model.lines import Reason

NAMES = ("json", "caddy", "traefik-json")

_BROKEN = "crawlwall broken"
_OPTIONS = {
    "columnNameOfCorruptRecord": _BROKEN,
    "allowUnquotedControlChars": "true",
    "allowBackslashEscapingAnyCharacter": "true",
    "allowNumericLeadingZeros": "true",  # nginx's status 009.
    "allowSingleQuotes": "false",
}
# Where a format leaves a number unquoted, nginx may write nothing, `-` or a list of them.
_NEXT = r'(?:, ?"|\})'
_NO_NUMBER = rf'" ?: ?+(?!-?\d++(?:\.\d++)? ?{_NEXT})[-\d., :]{{0,200}}?(?={_NEXT})'
_REDACTED = "REDACTED"
_MAX_DEPTH = 8


@dataclass(frozen=True)
class JsonLines(Format):
    server: str
    keys: tuple[tuple[str, tuple[Key, ...]], ...]
    """Each variable, and the keys that may hold it, the best first."""
    lists: frozenset[Key] = frozenset()
    unseen: frozenset[str] = frozenset()
    """Variables that are read if they turn up, but that this log does not seem to keep."""

    @property
    def name(self) -> str:
        return self.server

    @property
    def provides(self) -> frozenset[str]:
        return variables.provided(dict(self.keys).keys() - self.unseen)

    def read(
        self, lines: DataFrame, headers: tuple[str, ...]
    ) -> tuple[DataFrame, Mapping[str, Column]]:
        all_keys = {**_header_keys(self.server, headers), **dict(self.keys)}
        keys = {name: all_keys[name] for name in variables.needed(all_keys, headers)}
        notes = [] if self.server == "json" else [("level",), ("logger",)]
        paths = [*(key for each in keys.values() for key in each), *notes, (_BROKEN,)]
        frame = self._with_object(lines, self._schema(paths))
        values = {name: F.coalesce(*map(self._value, each)) for name, each in keys.items()}
        frame, fields = variables.with_fields(frame, values, headers, self._unredacted)
        broken = F.col("_json").isNull() | self._value((_BROKEN,)).isNotNull()
        no_request = values["remote_addr"].isNull()
        fields["reason"] = F.when(broken | no_request, Reason.UNRECOGNISED.value)
        if notes:
            # These servers write their own messages to the same stream. Caddy's errors repeat a
            # request that has its own line too.
            level, logger = map(self._value, notes)
            other = no_request | ~logger.startswith("http.log.access")
            fields["skip"] = ~broken & level.isNotNull() & other
        return frame, fields

    def _with_object(self, lines: DataFrame, schema: StructType) -> DataFrame:
        text, line, parsed = F.col("text"), F.col("_line"), F.col("_json")
        # `\xNN` is not JSON. It stands for a byte that is not UTF-8, or is nginx's default escape.
        has_hex = F.col("_has_hex")
        respelt = reduce(
            lambda result, pair: swap(result, *pair),
            [("\\\\", r"\u005C"), (r"\x22", r"\u0022"), (r"\x5C", r"\u005C")],
            text,
        )
        frame = lines.withColumn("_has_hex", text.contains(r"\x"))
        frame = frame.withColumn("_line", F.when(has_hex, respelt))
        repaired = swap(clf.unescaped(line), r"\x", r"\\x")
        frame = frame.withColumn("_line", F.when(has_hex, repaired).otherwise(text))
        frame = frame.withColumn("_json", F.from_json(line, schema, _OPTIONS))
        if self.server != "json":
            return frame
        again = F.from_json(F.regexp_replace(line, _NO_NUMBER, '":null'), schema, _OPTIONS)
        return frame.withColumn("_json", F.when(parsed[_BROKEN].isNull(), parsed).otherwise(again))

    def _schema(self, keys: Iterable[Key], above: Key = ()) -> StructType:
        below: dict[str, list[Key]] = defaultdict(list)
        for key in keys:
            below[key[0]] += [key[1:]] if key[1:] else []

        def kind(name: str) -> DataType:
            if below[name]:
                return self._schema(below[name], (*above, name))
            return ArrayType(StringType()) if self._is_list((*above, name)) else StringType()

        return StructType([StructField(name, kind(name)) for name in below])

    def _is_list(self, key: Key) -> bool:
        return key in self.lists or (self.server == "caddy" and key[:2] == ("request", "headers"))

    def _value(self, key: Key) -> Column:
        value = reduce(Column.getField, key, F.col("_json"))
        if not self._is_list(key):
            return value
        return F.array_join(value, "; " if key[-1].lower() == "cookie" else ", ")

    def _unredacted(self, field: str, value: Column) -> Column:
        # Caddy hides cookies by default. Taking its word for one would give everybody one session.
        return F.nullif(value, F.lit(_REDACTED)) if field in ("cookie", "header") else value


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
    used = {key for paths in keys.values() for key in paths} if server == "json" else set()
    lists = frozenset(key for flat in objects for key in used if isinstance(flat.get(key), list))
    layout = JsonLines(server, tuple(sorted(keys.items())), lists, unseen)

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
    return [flat for line in sample if (flat := _flat_object(line))]


def _flat_object(line: str) -> dict[Key, Any] | None:
    if not line.lstrip().startswith("{"):
        return None
    repaired = re.sub(_NO_NUMBER, '":null', line.replace("\\\\", "").replace("\\x", ""))
    try:
        return dict(_leaves(json.loads(repaired, strict=False, parse_float=str, parse_int=str), ()))
    except (ValueError, RecursionError):
        return None


def _leaves(value: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, dict) and len(key) < _MAX_DEPTH:
        for name, inner in value.items():
            yield from _leaves(inner, (*key, name))
    else:
        yield key, value


def _text(value: Any) -> str:
    first = value[0] if isinstance(value, list) and value else value
    return first if isinstance(first, str) else _REDACTED if value == [] else ""
