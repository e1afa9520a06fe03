"""Whether a policy could fire in a window, from counts alone. It never says no wrongly."""

from collections.abc import Iterable

from crawlwall.detection.panes import Depth
from crawlwall.detection.readings import DAY_MS, Reading, depths
from crawlwall.model.durations import millis
from crawlwall.model.indicators import FEWEST_FOR_A_RHYTHM, INDICATORS, Kind
from crawlwall.model.policies import Policy, Rule, Scope


def could_fire(policies: Iterable[Policy]) -> str:
    """SQL over a row of `panes.windows`: any of them could."""

    def one(policy: Policy) -> str:
        weights = (f"if({_could_hit(r, policy)}, {r.weight}L, 0L)" for r in policy.active_rules)
        return f"{' + '.join(weights)} >= {policy.threshold}"

    return " or ".join(map(one, policies))


def _could_hit(rule: Rule, policy: Policy) -> str:
    indicator, limit, length = INDICATORS[rule.indicator], rule.limit, millis(policy.window)
    series, count = indicator.series, f"{indicator.series.name}_count"
    if is_borrowed(rule, policy.scope) or (series.filtered_too and policy.scope is Scope.GROUP):
        return "true"
    if max(depths(indicator, early=False).values()) is Depth.COUNT:
        return f"{Reading(indicator, 0, length).value()} {comparison(rule)} {limit}"
    if indicator.kind is Kind.SMALLEST_GAP:
        return f"{count} > 1"
    if indicator.kind is Kind.SPREAD:
        return f"{count} >= {FEWEST_FOR_A_RHYTHM}"
    if rule.below is not None:
        return "true"
    most = f"if(shared, {count}, least({count}, 1))" if series.value == "client_key" else count
    if indicator.kind is Kind.SURGE and indicator.base:
        usual = f"{indicator.base.name}_first * {length / DAY_MS}D"
        return f"{most} > {limit} and {most} > {limit} * {usual}"
    return f"{most} > {0 if indicator.base else limit}"


def comparison(rule: Rule) -> str:
    return ">" if rule.below is None else "<"


def is_borrowed(rule: Rule, scope: Scope) -> bool:
    """Its indicator is measured on the client's whole address block."""
    return INDICATORS[rule.indicator].of_network and scope is not Scope.NETWORK
