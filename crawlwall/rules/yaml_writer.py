"""A rule set as YAML that a person would have written."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from crawlwall.model.rule_set import RuleSet

_ONE_LINE = frozenset(
    {"sites", "filters", "critical_pages", "traps", "tags", "extractors", "crawlers", "rules"}
)
_PATTERNS = frozenset({"pattern", "path"})
_FIRST = ("name", "note", "enabled", "reason", "group", "value")
_SHORT_LIST = 4
_WORDS = re.compile(r"[^\W\d][\w./-]*( [\w./-]+)*|\d+(ms|[dhms])\w*|\d[\d.]+/\d+")
_RESERVED = frozenset({"null", "true", "false", "yes", "no", "on", "off", "y", "n"})


def to_yaml(rules: RuleSet) -> str:
    """Values that equal their default are left out. Loading the text gives `rules.written`."""
    data: dict[str, Any] = {"name": rules.name}
    data |= rules.written.model_dump(mode="json", exclude_defaults=True)
    lines = []
    for key, value in data.items():
        if isinstance(value, list) and isinstance(value[0], dict):
            lines.append("")
        if key == "crawlers" and all(len(entry) == 2 for entry in value):
            lines += [f"{key}:", *(f"  {inline(e['name'])}: {e['treatment']}" for e in value)]
        else:
            lines.extend(_block(key, value))
    return "\n".join(lines) + "\n"


def inline(value: Any, key: str = "") -> str:
    """A value on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k}: {inline(v, k)}" for k, v in _ordered(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if not value.isprintable():
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10**6).strip()
    if key not in _PATTERNS and _WORDS.fullmatch(value) and value.lower() not in _RESERVED:
        return value
    return "'" + value.replace("'", "''") + "'"


def _block(key: str, value: Any) -> Iterator[str]:
    if not isinstance(value, list) or (isinstance(value[0], str) and len(value) <= _SHORT_LIST):
        yield f"{key}: {inline(value, key)}"
        return
    yield f"{key}:"
    for item in value:
        if isinstance(item, str) or (key in _ONE_LINE and "note" not in item):
            yield f"  - {inline(item)}"
        else:
            first, *rest = (line for pair in _ordered(item) for line in _block(*pair))
            yield f"  - {first}"
            yield from (f"    {line}" for line in rest)


def _ordered(entry: dict[str, Any]) -> list[tuple[str, Any]]:
    """What an entry is comes first, and a policy's rules come last."""
    first = [key for key in _FIRST if key in entry and "name" in entry]
    keys = first + [key for key in entry if key not in first]
    return [(key, entry[key]) for key in sorted(keys, key=lambda key: key == "rules")]
