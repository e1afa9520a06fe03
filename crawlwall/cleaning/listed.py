"""Exemptions and known offenders: lists that may hold hundreds of thousands of ranges."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import chain
from operator import or_

import polars as pl

from crawlwall.cleaning.matching import on_path
from crawlwall.cleaning.paths import has_one_path
from crawlwall.logs.columns import by_value, only, where
from crawlwall.model.rule_set import Exemption, Offenders, RuleSet, enabled
from crawlwall.model.spans import Spans


def is_known_offender(requests: pl.DataFrame, rules: RuleSet) -> pl.Series:
    if not (entries := enabled(rules.known_offenders)):
        return _none(requests)
    return where(requests["client"], _together(tuple(entries)).holds)


def is_exempt(requests: pl.DataFrame, rules: RuleSet) -> pl.Series:
    """An expiry is held against the request's own time, so that a replay gives the same result."""
    return reduce(or_, _by_entry(requests, enabled(rules.exemptions)), _none(requests))


def _by_entry(requests: pl.DataFrame, entries: list[Exemption]) -> Iterator[pl.Series]:
    client, of_ranges = requests["client"], tuple(entry for entry in entries if entry.ranges)
    listed = only(where(client, _together(of_ranges).holds), client) if of_ranges else client
    for entry, spans in zip(of_ranges, _apart(of_ranges), strict=True) if listed.count() else ():
        yield _in_force(requests, entry, where(listed, spans.holds))
    for entry in entries:
        if entry.path:
            matches = on_path(requests, entry.path) & has_one_path(requests["target"])
            yield _in_force(requests, entry, matches)
        elif entry.header:
            sent = by_value(requests["headers"].map.get(entry.header), _digest)
            yield _in_force(requests, entry, sent == entry.secret_sha256)


def _in_force(requests: pl.DataFrame, entry: Exemption, matches: pl.Series) -> pl.Series:
    if entry.expires:
        matches &= requests["time"] < entry.expires
    if entry.sites:
        matches &= requests["site"].is_in(entry.sites)
    return matches.fill_null(False)


@lru_cache(maxsize=4)
def _apart(entries: tuple[Exemption | Offenders, ...]) -> list[Spans]:
    return [Spans.of(entry.ranges) for entry in entries]


@lru_cache(maxsize=4)
def _together(entries: tuple[Exemption | Offenders, ...]) -> Spans:
    return Spans(chain(*_apart(entries)))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _none(requests: pl.DataFrame) -> pl.Series:
    return pl.repeat(False, len(requests), eager=True)
