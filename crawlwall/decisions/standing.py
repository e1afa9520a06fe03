"""Whether what was found under an earlier version of the rules still stands."""

from crawlwall.model.rule_set import RuleSet, enabled


def standing(earlier: RuleSet, current: RuleSet) -> set[str]:
    """The earlier policies that the current rules have as they were, fed by the same requests."""
    if feeding(earlier) != feeding(current):
        return set()
    return {policy.name for policy in enabled(earlier.policies) if policy in current.policies}


def feeding(rules: RuleSet) -> RuleSet:
    """The parts that shape evidence. Exempt ranges do not: they are held against each key."""
    by_request = tuple(entry for entry in rules.exemptions if not entry.ranges)
    aside = dict.fromkeys(("policies", "tags", "crawler_ranges"), ())
    return rules.model_copy(update={**aside, "name": "", "exemptions": by_request})
