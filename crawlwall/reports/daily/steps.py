"""The tags and fields that reports give a meaning to."""

from math import prod

from crawlwall.model.rule_set import RuleSet, enabled

STEP = "step"
"""The tag group whose values, in the rules' order, are the funnel."""
QUERY, BOOKING, PAYMENT = "query", "booking", "payment"
CONTACT = "contact"
"""The extracted field that says whom a booking is for."""

EVERYTHING, TOGETHER = "", "*"
"""Splits that are no tag group: none at all, and the first two groups side by side."""
UNTAGGED = "(none)"

_MOST_GROUPS = 5
_MOST_PAIRS = 100

FEWEST_BOOKINGS, BOOKINGS_PER_PAYMENT = 3, 4
"""A seat holder made at least three bookings in a day, and paid for at most one in four."""
MOST_LISTED = 100
"""Of the routes, the pages, and each kind of seat holder, for a site and a day."""


def steps(rules: RuleSet) -> list[str]:
    return _values(rules, STEP)


def splits(rules: RuleSet) -> dict[str, list[str]]:
    """The ways in which reports are split, each with its tag groups."""
    named = dict.fromkeys(tag.group for tag in enabled(rules.tags) if tag.group != STEP)
    groups = list(named)[:_MOST_GROUPS]
    found = {EVERYTHING: [], **{group: [group] for group in groups}}
    if len(groups) > 1 and prod(len(_values(rules, group)) for group in groups[:2]) <= _MOST_PAIRS:
        found[TOGETHER] = groups[:2]
    return found


def _values(rules: RuleSet, group: str) -> list[str]:
    return list(dict.fromkeys(tag.value for tag in enabled(rules.tags) if tag.group == group))
