"""From kept requests to the panes that policies need, and to every indicator's values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.detection.panes import KEY, keyed, network_of, panes, windows
from crawlwall.detection.readings import Reading
from crawlwall.model.addresses import Shield
from crawlwall.model.durations import millis
from crawlwall.model.indicators import INDICATORS, Indicator, Kind, Series
from crawlwall.model.policies import Action, Policy, Rule, Scope, Window
from crawlwall.model.rule_set import RuleSet, enabled

Panes = Mapping[Scope, DataFrame]


def measured_scope(indicator: Indicator, scope: Scope) -> Scope:
    return Scope.NETWORK if indicator.of_network else scope


def series_by_scope(policies: Iterable[Policy]) -> dict[Scope, list[Series]]:
    """What the policies read, and so what their panes hold."""
    needed: dict[Scope, dict[Series, None]] = {}
    for policy in policies:
        for rule in policy.active_rules:
            indicator = INDICATORS[rule.indicator]
            needed.setdefault(measured_scope(indicator, policy.scope), {})[indicator.series] = None
    return {scope: list(series) for scope, series in needed.items()}


def is_judged() -> Column:
    """Our own refusals are no evidence, or they would prolong the decision that caused them."""
    return F.col("shield").isNull() & ~_was_refused()


def is_measured() -> Column:
    """Shielded clients have indicators, so that a report can show them. Exempt ones have none."""
    return ~F.col("shield").eqNullSafe(Shield.EXEMPT.value) & ~_was_refused()


def _was_refused() -> Column:
    return F.coalesce(F.col("action").isin(*(action.value for action in Action)), F.lit(False))


def measure(requests: DataFrame, rules: RuleSet, *, complete: bool = False) -> Panes:
    """The panes of all requests that may be decided on.

    When `requests` is `complete`, so that no later batch adds to it, clients with too few requests
    for any policy are left out. That changes no finding.
    """
    policies = enabled(rules.policies)
    pane_ms = math.gcd(*(policy.windows.pane_ms for policy in policies))
    judged = requests.where(is_judged())
    result = {}
    for scope, series in series_by_scope(policies).items():
        frame = keyed(judged, scope, rules)
        if complete and scope is Scope.CLIENT:
            frame = frame.join(F.broadcast(candidates(frame, policies, scope)), list(KEY), "inner")
            series = [replace(s, when=f"{s.name}_matters and ({s.when})") for s in series]
        result[scope] = panes(frame, series, pane_ms)
    return result


def candidates(frame: DataFrame, policies: Sequence[Policy], scope: Scope) -> DataFrame:
    """The keys that might reach a threshold: their `requests`, and the series that might count."""
    policies = [policy for policy in policies if policy.scope is scope]
    series = series_by_scope(policies)[scope]
    counts = (F.count_if(F.expr(one.when)).alias(one.name) for one in series)
    totals = frame.groupBy(*KEY).agg(F.count("*").alias("requests"), *counts)
    matters = dict.fromkeys(series, F.lit(False))
    reachable = F.lit(False)
    for policy in policies:
        could_hit = {rule: _could_hit(rule, scope) for rule in policy.active_rules}
        weights = (F.when(could_hit[r], r.weight).otherwise(0) for r in policy.active_rules)
        reached = sum(weights, F.lit(0).cast("bigint")) >= policy.threshold
        reachable |= reached
        for rule in policy.active_rules:
            indicator = INDICATORS[rule.indicator]
            if measured_scope(indicator, scope) is scope:
                matters[indicator.series] |= reached & could_hit[rule]
    flags = (flag.alias(f"{one.name}_matters") for one, flag in matters.items())
    return totals.where(reachable).select(*KEY, "requests", *flags)


def _could_hit(rule: Rule, scope: Scope) -> Column:
    """No count in a window exceeds the key's total, and a gap takes two requests."""
    indicator = INDICATORS[rule.indicator]
    if measured_scope(indicator, scope) is not scope or not rule.fires_early:
        return F.lit(True)
    return F.col(indicator.series.name) > (1 if indicator.kind is Kind.SMALLEST_GAP else rule.limit)


def indicators(requests: DataFrame, rules: RuleSet, scope: Scope, window: Window) -> DataFrame:
    """Every indicator for each key and window with a request."""
    counted = requests.where(is_measured())

    def values(measured: Scope) -> DataFrame:
        wanted = [i for i in INDICATORS.values() if measured_scope(i, scope) is measured]
        series = list(dict.fromkeys(indicator.series for indicator in wanted))
        spans = windows(
            panes(keyed(counted, measured, rules), series, window.pane_ms), series, window
        )
        readings = (Reading(i, millis(rules.short_gap)).value().alias(i.name) for i in wanted)
        return spans.select(*KEY, "start", *readings)

    frame = values(scope)
    if scope is not Scope.NETWORK:
        frame = with_network(frame, values(Scope.NETWORK), rules)
    return frame.select(
        "site",
        F.lit(scope.value).alias("scope"),
        "key",
        F.timestamp_millis("start").alias("window_start"),
        F.timestamp_millis(F.col("start") + millis(window.length)).alias("window_end"),
        *INDICATORS,
    )


def with_network(clients: DataFrame, networks: DataFrame, rules: RuleSet) -> DataFrame:
    """Give each client's window the columns of the same window of its address block."""
    return clients.withColumn("network", network_of(F.col("key"), rules)).join(
        networks.withColumnRenamed("key", "network"), ["site", "network", "start"], "inner"
    )
