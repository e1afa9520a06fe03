"""From requests to the panes that policies need, and to every indicator's values.

Requests come with the filtered ones among them, flagged: those show who loads assets.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.detection.baselines import Baselines
from crawlwall.detection.bounds import OF_A_KEY, any_could_fire, could_fire, could_hit
from crawlwall.detection.evidence import LEARNED, observed
from crawlwall.detection.panes import KEY, key_of, network_of, panes, windows, with_members_assets
from crawlwall.detection.readings import Reading
from crawlwall.detection.signs import is_judged, is_measured
from crawlwall.model.durations import millis
from crawlwall.model.indicators import INDICATORS, Indicator, Series
from crawlwall.model.policies import Policy, Scope, Window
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
            scope = measured_scope(indicator, policy.scope)
            needed.setdefault(scope, {}).update(dict.fromkeys(indicator.reads))
    return {scope: list(series) for scope, series in needed.items()}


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
            frame = _pruned(frame, [p for p in policies if p.scope is scope], series)
        if scope is Scope.GROUP:
            frame = with_members_assets(frame, observations, series, pane_ms)
        result[scope] = panes(frame, series, pane_ms)
    return result


def keyed(observations: DataFrame, scope: Scope, rules: RuleSet) -> DataFrame:
    frame = observations.where("kept") if scope is Scope.GROUP else observations
    return frame.withColumn("key", key_of(scope, rules))


def candidates(keyed_observations: DataFrame, policies: Sequence[Policy], *more: str) -> DataFrame:
    """The keys that might reach a threshold, with their `requests` and `more` aggregates."""
    wanted = ("count(*) as requests", f"{any_could_fire(policies, OF_A_KEY)} as could", *more)
    return keyed_observations.groupBy(*KEY).agg(*map(F.expr, wanted)).where("could")


def _pruned(frame: DataFrame, policies: Sequence[Policy], series: Sequence[Series]) -> DataFrame:
    """Without the keys that cannot be found, and the series that cannot count against a key."""
    matters: dict[Series, list[str]] = {one: [] for one in series}
    for policy in policies:
        for rule in policy.active_rules:
            condition = f"{could_fire(policy, OF_A_KEY)} and {could_hit(rule, policy, OF_A_KEY)}"
            # Leaving a series out must not make a rule hit that asks for few.
            harmless = rule.fires_early and not policy.waits
            for one in matters.keys() & INDICATORS[rule.indicator].reads:
                matters[one].append(condition if harmless else "true")
    optional = {one.name: " or ".join(some) for one, some in matters.items() if "true" not in some}
    flags = (f"{condition} as {name}_matters" for name, condition in optional.items())
    found = candidates(frame, policies, *flags)
    return frame.join(F.broadcast(found), list(KEY), "inner").withColumns(
        {name: F.when(F.col(f"{name}_matters"), F.col(name)) for name in optional}
    )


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
        series = list(dict.fromkeys(one for indicator in wanted for one in indicator.reads))
        seen = observed(counted, series, rules, baselines)
        frame = keyed(seen, measured, rules)
        if measured is Scope.GROUP:
            frame = with_members_assets(frame, seen, series, window.pane_ms)
        spans = windows(panes(frame, series, window.pane_ms), series, window)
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
