"""Whether a policy could fire, from cheap totals. It never says no where the answer is yes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from crawlwall.model.durations import millis
from crawlwall.model.indicators import FEWEST_FOR_A_RHYTHM, INDICATORS, Kind, Series
from crawlwall.model.policies import Policy, Rule, Scope

_DAY_MS = 86_400_000


class Totals(NamedTuple):
    """SQL for a series' observations, and for the least and most of a baseline."""

    count: Callable[[Series], str]
    least: Callable[[Series], str]
    most: Callable[[Series], str]


OF_A_KEY = Totals(
    lambda series: f"count(`{series.name}`)",
    lambda series: f"min(`{series.name}`)",
    lambda series: f"max(`{series.name}`)",
)
"""Aggregates over observations."""
OF_A_WINDOW = Totals(
    lambda series: f"size({series.name}_times)",
    lambda series: f"get({series.name}_values, 0)",
    lambda series: f"get({series.name}_values, 0)",
)


def any_could_fire(policies: Iterable[Policy], totals: Totals) -> str:
    return " or ".join(could_fire(policy, totals) for policy in policies) or "false"


def could_fire(policy: Policy, totals: Totals) -> str:
    weights = (f"if({could_hit(r, policy, totals)}, {r.weight}L, 0L)" for r in policy.active_rules)
    return f"({' + '.join(weights)} >= {policy.threshold})"


def could_hit(rule: Rule, policy: Policy, totals: Totals) -> str:
    """No count in a window exceeds the total, and a gap takes two requests."""
    indicator, limit = INDICATORS[rule.indicator], rule.limit
    series, base = indicator.series, indicator.base or indicator.series
    count = totals.count(series)
    if is_borrowed(rule, policy.scope) or (series.filtered_too and policy.scope is Scope.GROUP):
        return "true"
    if indicator.kind is Kind.SMALLEST_GAP:
        return f"{count} > 1"
    if indicator.kind is Kind.SPREAD:
        return f"{count} >= {FEWEST_FOR_A_RHYTHM}"
    if indicator.kind is Kind.USUAL:
        above, below = f"{totals.most(series)} > {limit}", f"{totals.least(series)} < {limit}"
        return above if rule.below is None else below
    if rule.below is not None:
        exact = totals is OF_A_WINDOW and indicator.kind is Kind.COUNT
        return f"{count} < {limit}" if exact else "true"
    if indicator.kind is Kind.SURGE:
        usual = f"{totals.least(base)} * {millis(policy.window) / _DAY_MS}D"
        return f"{count} > {limit} and {count} > {limit} * {usual}"
    return f"{count} > {0 if indicator.base else limit}"


def is_borrowed(rule: Rule, scope: Scope) -> bool:
    """Its indicator is measured on the client's whole address block."""
    return INDICATORS[rule.indicator].of_network and scope is not Scope.NETWORK
