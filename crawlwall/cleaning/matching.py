"""Rules' patterns as conditions. Hundreds of them cost little more than a few."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, reduce
from operator import or_

import polars as pl

from crawlwall.cleaning.spelling import for_polars
from crawlwall.cleaning.trie import alternatives
from crawlwall.logs.columns import TEXT_MAP, as_map, by_value, cut, joined, only, where
from crawlwall.model.patterns import FLAGS
from crawlwall.model.rule_set import Match, Subject, Tag, enabled

_FAN_OUT = 4
_FLAGS = re.compile(r"\(\?([is]+)\)")
_PIECE = re.compile(
    r"""(?sx)
    (?: \\x.. | \\u.... | \\0[0-7]{0,2} | \\. | \[\^?\]?(?:\\.|[^\]\\])*\] | . )
    (?: (?<!\()(?:[*+?]|\{[\d,]+\})[?+]? | (?<=\\\()(?:[*+?]|\{[\d,]+\})[?+]? )?
    """
)


@cache
def _atoms(pattern: str) -> tuple[tuple[str, ...], ...]:
    """For each top-level alternative, its atoms with their quantifiers. A group is one atom."""
    branches: list[list[str]] = [[]]
    depth = 0
    for piece in _PIECE.findall(pattern):
        if depth:
            branches[-1][-1] += piece
        elif piece == "|":
            branches.append([])
        elif piece != "^" or branches[-1]:
            branches[-1].append(piece)
        depth += piece.startswith("(") - piece.startswith(")")
    return tuple(map(tuple, branches))


class _Patterns:
    """Each with its number. They must match a whole text."""

    def __init__(self, numbered: tuple[tuple[int, str], ...]) -> None:
        self._numbered = numbered

    def fit(self, texts: pl.Series) -> pl.Series:
        return texts.str.contains(self._quick) if self._quick else where(texts, self._matches)

    def firsts(self, texts: pl.Series) -> pl.Series:
        """The number of the first that matches each text, or null."""
        return by_value(only(self.fit(texts), texts), self._first, pl.Int32())

    @cached_property
    def _quick(self) -> str | None:
        return for_polars(pattern for _, pattern in self._numbered)

    @cached_property
    def _matches(self) -> Callable[[str], re.Match[str] | None]:
        by_flags: defaultdict[str, list[Sequence[str]]] = defaultdict(list)
        for _, pattern in self._numbered:
            flags = _FLAGS.match(pattern)
            by_flags[flags[1] if flags else ""] += _atoms(pattern[flags.end() if flags else 0 :])
        groups = (f"(?{flags}:{alternatives(atoms)})" for flags, atoms in by_flags.items())
        return re.compile("|".join(groups), FLAGS).fullmatch

    def _first(self, text: str) -> int:
        """One is known to match. Narrow down which, a quarter at a time."""
        if len(self._numbered) == 1:
            return self._numbered[0][0]
        *earlier, last = self._parts
        return next((part for part in earlier if part._matches(text)), last)._first(text)

    @cached_property
    def _parts(self) -> list[_Patterns]:
        every, size = self._numbered, -(-len(self._numbered) // _FAN_OUT)
        return [_Patterns(every[at : at + size]) for at in range(0, len(every), size)]


_compiled = lru_cache(maxsize=1024)(_Patterns)


def subject(requests: pl.DataFrame, field: Subject) -> pl.Series:
    """A target is matched with its path resolved, so that no spelling slips past a rule.

    An absent value is matched as empty text.
    """
    if field is Subject.TARGET:
        return joined(requests["path"], cut(requests["target"], "?")[1], separator="?")
    if field is Subject.REQUEST:
        target = subject(requests, Subject.TARGET)
        return joined(requests["method"], target, requests["protocol"], separator=" ")
    return requests[field.value].fill_null("")


def on_path(requests: pl.DataFrame, pattern: str) -> pl.Series:
    return _compiled(((0, pattern),)).fit(subject(requests, Subject.PATH))


def any_match(requests: pl.DataFrame, rules: Sequence[Match]) -> pl.Series:
    """Never null."""
    found = (each.fit(subject(requests, f)) for f, each in _by_field(enabled(rules)))
    return reduce(or_, found, pl.repeat(False, len(requests), eager=True))


def tags(requests: pl.DataFrame, rules: Sequence[Tag]) -> pl.Series:
    """A map from each group to the value of its first match; null without tag rules."""
    values = {
        name: pl.Series([rule.value for rule in group]).gather(first_match(requests, group))
        for name, group in by_group(rules).items()
    }
    return as_map(values) if values else pl.Series(dtype=TEXT_MAP).clear(len(requests))


def by_group(rules: Sequence[Tag]) -> dict[str, list[Tag]]:
    groups: defaultdict[str, list[Tag]] = defaultdict(list)
    for rule in enabled(rules):
        groups[rule.group].append(rule)
    return groups


def first_match(requests: pl.DataFrame, rules: Sequence[Tag]) -> pl.Series:
    """Its place among these rules, or null."""
    places = [each.firsts(subject(requests, f)) for f, each in _by_field(rules)]
    for place, rule in enumerate(rules):
        if rule.occurrences is not None:
            counts = _occurrences(subject(requests, rule.field), rule.pattern)
            places.append(counts.replace_strict({rule.occurrences: place}, default=None))
    return pl.select(pl.min_horizontal(places)).to_series()


def _occurrences(texts: pl.Series, pattern: str) -> pl.Series:
    search = re.compile(pattern, FLAGS).findall
    return by_value(texts, lambda text: len(search(text)), pl.Int32())


def _by_field(rules: Sequence[Match]) -> Iterator[tuple[Subject, _Patterns]]:
    """Those that must match as a whole, numbered by their place."""
    patterns: defaultdict[Subject, list[tuple[int, str]]] = defaultdict(list)
    for place, rule in enumerate(rules):
        if not isinstance(rule, Tag) or rule.occurrences is None:
            patterns[rule.field].append((place, rule.pattern))
    return ((field, _compiled(tuple(numbered))) for field, numbered in patterns.items())
