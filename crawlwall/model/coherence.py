"""Checks of one part of a rule set against another.

They run on each entry while the rule set is built, so that one faulty entry hides no other fault.
`info.data` holds the earlier sections that are valid.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationInfo

from crawlwall.model.indicators import INDICATORS
from crawlwall.model.policies import Policy

Faults = Iterator[tuple[tuple[int], str]]

_FED_BY = {
    "critical": "critical_pages",
    "trapped": "traps",
    "session": "session_cookies",
    "query": "query_fields",
    "known_offender": "known_offenders",
}
"""A column that indicators observe, and the section without which it stays empty."""


def repeated_names(entries: Sequence[Any]) -> Faults:
    first: dict[str, int] = {}
    for place, entry in enumerate(entries):
        if first.setdefault(entry.name, place) != place:
            yield (place,), f"more than one is named {entry.name!r}"


def shared_hosts(sites: Sequence[Any]) -> Faults:
    owners: dict[str, str] = {}
    for place, site in enumerate(sites):
        for host in site.hosts:
            if owners.setdefault(host, site.name) != site.name:
                yield (place,), f"the host {host} is also in the site {owners[host]!r}"


def names_sites(entry: Any, info: ValidationInfo) -> Any:
    sites = info.data.get("sites", ())
    for name in set(entry.sites) - {site.name for site in sites}:
        for site in sites:
            if name.lower() in (*site.hosts, site.name.lower()):
                raise ValueError(f"`sites` names {name}, but that site is called {site.name!r}")
    return entry


def is_fed(policy: Policy, info: ValidationInfo) -> Policy:
    empty = {
        section
        for section in _FED_BY.values()
        if section in info.data
        and not any(getattr(item, "enabled", True) for item in info.data[section])
    }
    unfed = {
        rule.indicator: lacking
        for rule in policy.active_rules
        if (lacking := sorted(_sections_behind(rule.indicator) & empty))
    }
    if policy.enabled and policy.best_score(unfed) < policy.threshold:
        needs = ", ".join(f"{name} needs `{'` and `'.join(what)}`" for name, what in unfed.items())
        raise ValueError(f"can never fire: {needs}, and the rule set has none")
    return policy


def _sections_behind(indicator: str) -> set[str]:
    columns = INDICATORS[indicator].series.columns
    return {_FED_BY[column] for column in columns if column in _FED_BY}
