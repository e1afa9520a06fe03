"""What a rule set says about declared crawlers."""

import difflib
from collections.abc import Iterable, Sequence
from datetime import timedelta
from enum import StrEnum, auto
from typing import Any, Self

from pydantic import field_validator, model_validator

from crawlwall.model.addresses import Range
from crawlwall.model.base import Data, Entry, Name
from crawlwall.model.crawler_list import Category, Crawler, by_name
from crawlwall.model.policies import Action, Policy, Rule

IMPOSTOR = "impostor"
"""Stands where a category does, for a search engine's name from outside its ranges."""


class Treatment(StrEnum):
    """From mildest to strongest."""

    WELCOME = auto()
    """Only limits on volume apply."""
    JUDGE = auto()
    """By its behaviour, like any other client."""
    THROTTLE = auto()
    CHALLENGE = auto()
    BLOCK = auto()


WELCOME = (Category.SEARCH, Category.MONITOR, Category.FEED, Category.PREVIEW, Category.SERVICE)
"""Unless the rules say otherwise. All other categories are judged."""
INDICATOR_FOR = {
    Action.THROTTLE: "throttled_crawlers",
    Action.CHALLENGE: "challenged_crawlers",
    Action.BLOCK: "blocked_crawlers",
}
_KINDS = (*(category.value for category in Category), IMPOSTOR)


class CrawlerRule(Entry):
    """Its name is a category, a crawler's name or `impostor`."""

    treatment: Treatment

    @field_validator("name")
    @classmethod
    def _is_known(cls, name: str) -> str:
        """In one spelling, so that two entries for one crawler count as repeats."""
        if (lower := name.lower()) in _KINDS:
            return lower
        known = {kind: kind for kind in _KINDS} | {n: c.name for n, c in by_name().items()}
        if lower not in known:
            close = difflib.get_close_matches(lower, known, n=1, cutoff=0.7)
            hint = f"did you mean {known[close[0]]}?" if close else f"use {', '.join(_KINDS)}"
            raise ValueError(
                f"no category or crawler is named so; {hint} (`crawlwall crawlers` lists names)"
            )
        return known[lower]

    @model_validator(mode="after")
    def _can_apply(self) -> Self:
        if self.name == IMPOSTOR and self.treatment is Treatment.WELCOME:
            raise ValueError("impostors cannot be welcome; exempt the addresses that you trust")
        crawler = None if self.name in _KINDS else by_name()[self.name.lower()]
        if crawler and crawler.verifiable and self.treatment is not Treatment.WELCOME:
            raise ValueError(
                "it comes from a search engine's ranges, which are never stopped; use robots.txt. "
                f"`{IMPOSTOR}: {self.treatment}` applies to those who borrow its name"
            )
        return self


class RangeList(Data):
    """A search engine's ranges as last fetched. They take the place of its snapshot."""

    name: Name
    ranges: tuple[Range, ...]


def as_entries(section: Any) -> Any:
    """`{ai: block}` is short for `[{name: ai, treatment: block}]`."""
    if isinstance(section, dict):
        return [{"name": name, "treatment": treatment} for name, treatment in section.items()]
    return section


class Treatments:
    def __init__(self, section: Iterable[CrawlerRule]) -> None:
        self._given = {rule.name: rule.treatment for rule in section if rule.enabled}

    def of(self, crawler: Crawler) -> Treatment:
        usual = Treatment.WELCOME if crawler.category in WELCOME else Treatment.JUDGE
        return self._given.get(crawler.name) or self._given.get(crawler.category, usual)

    def of_impostor(self, crawler: Crawler) -> Treatment:
        """A borrowed name never gets more than the genuine one would."""
        own = self._given.get(IMPOSTOR, Treatment.JUDGE)
        return max(own, self.of(crawler), key=list(Treatment).index)


def with_their_policies(
    policies: Sequence[Policy], section: Sequence[CrawlerRule]
) -> tuple[Policy, ...]:
    """Ordinary policies carry out the treatments that stop, so modes and the ledger need no more.

    One is added when it is needed and no policy has its name or indicator. It goes again when it
    is no longer needed, unless someone has changed it.
    """
    result = list(policies)
    needed = {rule.treatment.value for rule in section if rule.enabled}
    for action, indicator in INDICATOR_FOR.items():
        name = f"crawlers-{action}"
        taken = any(
            policy.name == name or any(rule.indicator == indicator for rule in policy.rules)
            for policy in policies
        )
        if action in needed and not taken:
            result.append(_policy(name, action))
        elif taken and action not in needed:
            result = [policy for policy in result if policy != _policy(name, action)]
    return tuple(result)


def _policy(name: str, action: Action) -> Policy:
    # A window that the presets use too, so that scoring takes no further pass.
    return Policy(
        name=name,
        window=timedelta(minutes=5),
        slide=timedelta(minutes=1),
        rules=(Rule(indicator=INDICATOR_FOR[action], above=0),),
        action=action,
        duration=timedelta(hours=4),
    )
