"""A form for each kind of entry in a rule set, derived from the models."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.changes import Plain, plain

SETTINGS = "settings"
"""Stands for what a rule set has besides its lists of entries."""
DIGEST, SECRET = "secret_sha256", "secret"

# Spaces at the ends of these count.
_VERBATIM = ("pattern", "path")
_ROW = re.compile(r"(\w+)\.(\d{1,3})\.\w+")


class Field(NamedTuple):
    name: str
    kind: Literal["text", "number", "flag", "choice", "words", "rows"]
    required: bool
    default: Any
    choices: list[str]
    parts: list[Field]
    """Of each row."""


@cache
def sections() -> dict[str, list[Field]]:
    schema, written = RuleSet.model_json_schema(mode="serialization"), plain(RuleSet())
    fields = [each for each in _fields(schema, schema["$defs"]) if each.name in written]
    lists = {each.name: each.parts for each in fields if each.kind == "rows"}
    return lists | {SETTINGS: [f for f in fields if f.name not in (*lists, "format")]}


def read(fields: list[Field], form: Mapping[str, Any], prefix: str = "") -> Plain:
    """As it was typed, for `validate`. A blank means the default."""
    entry: Plain = {}
    for name, kind, _, _, _, parts in fields:
        text = str(form.get(prefix + name, ""))
        if kind == "flag":
            entry[name] = bool(text)
        elif kind == "words":
            entry[name] = text.replace(",", " ").split()
        elif kind == "rows":
            places = {int(m[2]) for key in form if (m := _ROW.fullmatch(key)) and m[1] == name}
            rows = [read(parts, form, f"{name}.{place}.") for place in sorted(places)]
            entry[name] = [row for row in rows if parts[0].name in row]
        elif text.strip():
            entry[name] = text if name in _VERBATIM else text.strip()
    if any(field.name == DIGEST for field in fields):
        if secret := str(form.get(SECRET, "")):
            entry[SECRET] = secret
        if secret or "header" not in entry:
            entry.pop(DIGEST, None)
    return entry


def _fields(model: Plain, named: Plain) -> list[Field]:
    fields = []
    for name, given in model["properties"].items():
        shape = _shape(given, named)
        item = _shape(shape.get("items", {}), named)
        kind: Any = {"boolean": "flag", "integer": "number", "array": "words"}.get(shape["type"])
        kind = "rows" if "properties" in item else "choice" if "enum" in shape else kind or "text"
        parts = _fields(item, named) if kind == "rows" else []
        required = name in model.get("required", ())
        fields.append(
            Field(name, kind, required, given.get("default"), shape.get("enum", []), parts)
        )
    return fields


def _shape(schema: Plain, named: Plain) -> Plain:
    """Without `| None`, and with a reference followed."""
    first: Plain = schema.get("anyOf", [schema])[0]
    return named[first["$ref"].rpartition("/")[2]] if "$ref" in first else {"type": "", **first}
