"""The addresses that are never decided on or refused: shielded ones, and exempt ones."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from crawlwall.decisions.groups import is_group
from crawlwall.logs import known_ranges
from crawlwall.model.durations import format_instant
from crawlwall.model.rule_set import Exemption, RuleSet, enabled
from crawlwall.model.spans import Span, Spans, span_of


class Cover(NamedTuple):
    why: str
    """Completes "it is ..."."""
    spans: Spans
    exemption: Exemption | None = None

    def holds(self, site: str, now: datetime) -> bool:
        """Only a cover without sites holds for the site `*`."""
        if not (entry := self.exemption):
            return True
        return site in (entry.sites or [site]) and not (entry.expires and entry.expires <= now)


def shields(rules: RuleSet) -> dict[str, Sequence[str]]:
    cdns = known_ranges.cdn_ranges()
    engines = known_ranges.search_engine_ranges(rules.crawler_ranges)
    return {
        "a private address": known_ranges.PRIVATE,
        **{f"an address of the CDN {name}": ranges for name, ranges in cdns.items()},
        **{f"an address of the crawler {name}": ranges for name, ranges in engines.items()},
    }


class Protection:
    def __init__(self, rules: RuleSet, trusted_proxies: Sequence[str]) -> None:
        shielded = shields(rules) | {"a trusted proxy": known_ranges.proxy_ranges(trusted_proxies)}
        self._covers = [Cover(why, Spans(map(span_of, cidrs))) for why, cidrs in shielded.items()]
        self._covers += [
            Cover(_described(entry), Spans(map(span_of, entry.ranges)), entry)
            for entry in enabled(rules.exemptions)
            if entry.ranges
        ]
        self._anywhere = Spans(chain.from_iterable(cover.spans for cover in self._covers))

    def covering(self, cidr: str) -> Iterator[Cover]:
        """Those that take in the whole of an address or range, on some site at some time.

        None takes in a group, whose clients nginx checks one by one.
        """
        if is_group(cidr):
            return
        span = span_of(cidr)
        if self._anywhere.covers(span):
            yield from (cover for cover in self._covers if cover.spans.covers(span))

    def cover(self, cidr: str, site: str, now: datetime) -> Cover | None:
        return next((cover for cover in self.covering(cidr) if cover.holds(site, now)), None)

    def spans(self, site: str, now: datetime) -> Iterator[Span]:
        return chain.from_iterable(c.spans for c in self._covers if c.holds(site, now))


def _described(entry: Exemption) -> str:
    sites = f" on {', '.join(entry.sites)}" if entry.sites else ""
    until = f" until {format_instant(entry.expires)}" if entry.expires else ""
    return f"exempt{sites}{until} by {entry.name!r} ({entry.reason})"
