"""Two people's edits of one rule set, joined entry by entry."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from crawlwall.rules.changes import Plain, changes

Side = Literal["mine", "theirs"]


class Clash(NamedTuple):
    """Something that both changed, and differently."""

    what: str
    mine: list[str]
    theirs: list[str]


def merged(
    base: Plain, mine: Plain, theirs: Plain, chosen: Mapping[str, Side] | None = None
) -> tuple[Plain, list[Clash]]:
    """With the clashes for which no side is `chosen`. The result has my side of those."""
    clashes = []

    def pick(what: str, key: str, old: Any, own: Any, other: Any) -> Any:
        if own == old or (other != old and (chosen or {}).get(what) == "theirs"):
            return other
        if other not in (old, own) and what not in (chosen or {}):
            clashes.append(Clash(what, *(changes({key: old}, {key: new}) for new in (own, other))))
        return own

    result = {}
    for key in mine:
        sides = [side[key] for side in (base, mine, theirs)]
        if not any(isinstance(s, list) and s and isinstance(s[0], dict) for s in sides):
            result[key] = pick(key, key, *sides)
            continue
        named = [{entry["name"]: [entry] for entry in side} for side in sides]
        shared = [[name for name in side if all(name in n for n in named)] for side in named]
        order = pick(f"the order of {key}", key, *shared)
        leading, other = named[1:] if order == shared[1] else named[:0:-1]
        result[key] = [
            entry
            for name in _woven(list(leading), list(other))
            for entry in pick(f"{key} {name!r}", key, *(side.get(name, []) for side in named))
        ]
    return result, clashes


def _woven(leading: list[str], other: list[str]) -> list[str]:
    """What only `other` has stays behind the name that it follows there."""
    behind: dict[str | None, list[str]] = {name: [] for name in (None, *leading)}
    last = None
    for name in other:
        if name in behind:
            last = name
        else:
            behind[last].append(name)
    return [each for name, rest in behind.items() for each in (name, *rest) if each is not None]
