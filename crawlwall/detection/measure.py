"""From requests to the panes that policies need, and to every indicator's values.

Requests come with the filtered ones among them, flagged: those show who loads assets.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.detection.baselines import Baselines
from crawlwall.detection.bounds import could_fire
from crawlwall.detection.evidence import LEARNED, observed
from crawlwall.detection.panes import (
    KEY,
    Depth,
    Held,
    key_of,
    network_of,
    panes,
    windows,
    with_members_assets,
)
from crawlwall.detection.readings import Reading, depths
from crawlwall.detection.signs import is_judged, is_measured
from crawlwall.model.durations import millis
from crawlwall.model.indicators import INDICATORS, Indicator, Series
from crawlwall.model.policies import Policy, Scope, Window
from crawlwall.model.rule_set import RuleSet, enabled

Panes = Mapping[Scope, DataFrame]


def measured_scope(indicator: Indicator, scope: Scope) -> Scope:
    return Scope.NETWORK if indicator.of_network else scope


def series_by_scope(policies: Iterable[Policy]) -> dict[Scope, Held]:
    """What the policies read, and so what their panes hold."""
    needs: defaultdict[Scope, list[Held]] = defaultdict(list)
    for policy in policies:
        for rule in policy.active_rules:
            indicator, early = INDICATORS[rule.indicator], rule.fires_early and policy.fires_early
            needs[measured_scope(indicator, policy.scope)].append(depths(indicator, early=early))
    return {scope: _deepest(some) for scope, some in needs.items()}


def _deepest(needs: Iterable[Held]) -> Held:
    held: dict[Series, Depth] = {}
    for need in needs:
        held |= {one: max(depth, held.get(one, depth)) for one, depth in need.items()}
    return held


def observe(requests: DataFrame, rules: RuleSet, baselines: Baselines | None = None) -> DataFrame:
    """What the policies need to know of the requests that may be decided on."""
    return observed(requests.where(is_judged()), _all_series(rules), rules, baselines)


def needs_baselines(rules: RuleSet) -> bool:
    return any(one.columns & LEARNED for one in _all_series(rules))


def _all_series(rules: RuleSet) -> list[Series]:
    by_scope = series_by_scope(enabled(rules.policies))
    return list(dict.fromkeys(one for some in by_scope.values() for one in some))


def measure(observations: DataFrame, rules: RuleSet, *, complete: bool = False) -> Panes:
    """The panes that the policies read.

    When `observations` is `complete`, so that no later batch adds to it, keys with too few for
    any policy are left out. That changes no finding.
    """
    policies = enabled(rules.policies)
    pane_ms = math.gcd(*(policy.windows.pane_ms for policy in policies))
    lends = Scope.NETWORK in series_by_scope(p for p in policies if p.scope is Scope.CLIENT)
    result = {}
    for scope, series in series_by_scope(policies).items():
        frame = keyed(observations, scope, rules)
        if complete and not (lends and scope is Scope.NETWORK):
            wanted = candidates(frame, [policy for policy in policies if policy.scope is scope])
            frame = frame.join(F.broadcast(wanted), list(KEY), "left_semi")
        if scope is Scope.GROUP:
            frame = with_members_assets(frame, observations, series, pane_ms)
        result[scope] = panes(frame, series, pane_ms)
    return result


def keyed(observations: DataFrame, scope: Scope, rules: RuleSet) -> DataFrame:
    frame = observations.where("kept") if scope is Scope.GROUP else observations
    return frame.withColumn("key", key_of(scope, rules))


def candidates(keyed_observations: DataFrame, policies: Sequence[Policy]) -> DataFrame:
    """The keys that these policies of one scope might find, and their most `requests` in a window.

    Counting is far cheaper than building arrays, and most keys end here.
    """
    counted = dict.fromkeys(series_by_scope(policies)[policies[0].scope], Depth.COUNT)
    kinds = list(dict.fromkeys(policy.windows for policy in policies))
    pane_ms = math.gcd(*(kind.pane_ms for kind in kinds))
    spans = windows(panes(keyed_observations, counted, pane_ms), counted, kinds)
    each = (could_fire(p for p in policies if p.windows == kind) for kind in kinds)
    could = " or ".join(f"kind = {n} and ({sql})" for n, sql in enumerate(each))
    return spans.where(could).groupBy(*KEY).agg(F.max("kept").alias("requests"))


def indicators(
    requests: DataFrame,
    rules: RuleSet,
    scope: Scope,
    window: Window,
    baselines: Baselines | None = None,
) -> DataFrame:
    """Every indicator for each key and window with a kept request."""
    counted = requests.where(is_measured())
    fitting = [indicator for indicator in INDICATORS.values() if scope in indicator.scopes]

    def values(measured: Scope) -> DataFrame:
        wanted = [i for i in fitting if measured_scope(i, scope) is measured]
        series = _deepest(depths(indicator, early=False) for indicator in wanted)
        seen = observed(counted, series, rules, baselines)
        frame = keyed(seen, measured, rules)
        if measured is Scope.GROUP:
            frame = with_members_assets(frame, seen, series, window.pane_ms)
        spans = windows(panes(frame, series, window.pane_ms), series, [window])
        lengths = millis(rules.short_gap), millis(window.length)
        readings = (f"{Reading(i, *lengths).value()} as {i.name}" for i in wanted)
        return spans.selectExpr(*KEY, "start", *readings)

    frame = values(scope)
    if scope is Scope.CLIENT:
        frame = with_network(frame, values(Scope.NETWORK), rules)
    absent = dict.fromkeys(INDICATORS.keys() - frame.columns, F.lit(None).cast("bigint"))
    return frame.withColumns(absent).select(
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
