"""The tags and fields that reports give a meaning to."""

from crawlwall.model.rule_set import RuleSet, enabled

STEP = "step"
"""The tag group whose values, in the rules' order, are the funnel."""
QUERY, BOOKING, PAYMENT = "query", "booking", "payment"
CONTACT = "contact"
"""The extracted field that says whom a booking is for."""

EVERYTHING, TOGETHER = "", "*"
"""Splits that are no tag group: none at all, and the values of all groups side by side."""
UNTAGGED = "(none)"

_MOST_GROUPS = 5


def steps(rules: RuleSet) -> list[str]:
    return list(dict.fromkeys(tag.value for tag in enabled(rules.tags) if tag.group == STEP))


def groups(rules: RuleSet) -> list[str]:
    """Those that reports are split by."""
    named = dict.fromkeys(tag.group for tag in enabled(rules.tags) if tag.group != STEP)
    return list(named)[:_MOST_GROUPS]
