"""What differs between two rule sets, one line for each change."""

from collections.abc import Iterator
from typing import Any

from crawlwall.logs.known_ranges import search_engine_ranges
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.yaml_writer import inline

Plain = dict[str, Any]
"""A rule set as JSON's types. Rows that were edited by hand may make one that is not valid."""

_EXAMPLES = 5


def plain(rules: RuleSet) -> Plain:
    """The part that people edit."""
    return rules.model_dump(mode="json", exclude={"crawler_ranges"})


def changes(old: Plain, new: Plain) -> list[str]:
    """Lines start with `+` for added, `-` for removed and `~` for changed."""
    lines: list[str] = []
    for key, after in new.items():
        before = old.get(key)
        if before == after:
            continue
        if isinstance(after, list) and isinstance([*after, *(before or ())][0], dict):
            lines += _entries(key, before or [], after)
        else:
            lines.append(f"~ {_change(key, before, after)}")
    return lines


def range_changes(old: RuleSet, new: RuleSet) -> list[str]:
    before, after = (search_engine_ranges(rules.crawler_ranges) for rules in (old, new))
    return [
        f"~ search engine {name!r}: {_change('ranges', list(before.get(name, ())), list(ranges))}"
        for name, ranges in after.items()
        if ranges != before.get(name)
    ]


def listed(lines: list[str], most: int = 20) -> list[str]:
    more = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
    return [f"  {line}" for line in lines[:most] + more]


def _entries(section: str, old: list[Plain], new: list[Plain]) -> Iterator[str]:
    before, after = ({entry["name"]: entry for entry in entries} for entries in (old, new))
    yield from (f"- {section} {n!r}: {_brief(e)}" for n, e in before.items() if n not in after)
    for name, entry in after.items():
        if name not in before:
            yield f"+ {section} {name!r}: {_brief(entry)}"
            continue
        for key, value in entry.items():
            if value != before[name].get(key):
                yield f"~ {section} {name!r}: {_change(key, before[name].get(key), value)}"
    if [name for name in before if name in after] != [name for name in after if name in before]:
        yield f"~ {section}: reordered"


def _change(key: str, before: Any, after: Any) -> str:
    if not isinstance(before, list) or not isinstance(after, list):
        return f"{key} {_brief(before, key)} -> {_brief(after, key)}"
    parts = [
        f"{verb} {_brief(items)}"
        for verb, items in (("lost", _without(before, after)), ("gained", _without(after, before)))
        if items
    ]
    return f"{key} {' and '.join(parts) or 'reordered or repeated'}"


def _without(items: list[Any], others: list[Any]) -> list[Any]:
    known = set(map(str, others))
    return [item for item in items if str(item) not in known]


def _brief(value: Any, key: str = "") -> str:
    if key == "secret_sha256" and value:
        return "(hidden)"  # Someone may have put the secret itself in that column.
    if isinstance(value, dict):
        shown = [
            f"{k}: {_brief(v, k)}"
            for k, v in value.items()
            if k != "name" and v is not None and v is not True and v != []
        ]
        return "{" + ", ".join(shown) + "}"
    if isinstance(value, list):
        more = [f"and {len(value) - _EXAMPLES:,} more"] if len(value) > _EXAMPLES else []
        return "[" + ", ".join([*map(_brief, value[:_EXAMPLES]), *more]) + "]"
    return inline(value, key)
