"""Panes and windows: what each key did in a stretch of time, as arrays in time order.

A series `s` is held as `s_times` (epoch milliseconds) and, when it has values, `s_values`.
Observations are grouped into panes once; windows are joined panes.
"""

from collections.abc import Collection

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.addresses import network_key
from crawlwall.model.durations import millis
from crawlwall.model.indicators import Series
from crawlwall.model.policies import Scope, Window
from crawlwall.model.rule_set import RuleSet

KEY = ("site", "key")


def key_of(scope: Scope, rules: RuleSet) -> Column:
    """Null for a filtered request's group."""
    key = F.col("group_key" if scope is Scope.GROUP else "client_key")
    return network_of(key, rules) if scope is Scope.NETWORK else key


def network_of(client_key: Column, rules: RuleSet) -> Column:
    return network_key(client_key, rules.ipv4_network_prefix, rules.ipv6_network_prefix)


def with_members_assets(
    of_groups: DataFrame, everything: DataFrame, series: Collection[Series], pane_ms: int
) -> DataFrame:
    """An asset is in no page's group, so each group gets those of its clients, one a pane.

    A group's indicators ask only which of a window's own clients loaded any.
    """
    names = [one.name for one in series if one.filtered_too]
    if not names:
        return of_groups
    members = of_groups.select("site", "client_key", "key").distinct()
    loaded = everything.where(F.coalesce(*names).isNotNull()).select(
        "site", "client_key", _floor(F.col("time"), pane_ms).alias("time"), *names
    )
    theirs = loaded.distinct().join(members, ["site", "client_key"], "inner")
    return of_groups.drop(*names).unionByName(theirs, allowMissingColumns=True)


def panes(keyed_observations: DataFrame, series: Collection[Series], pane_ms: int) -> DataFrame:
    """One row for each site, key and `pane` (its start), with how many requests it has `kept`."""
    seen = keyed_observations.select(
        *KEY, _floor(F.col("time"), pane_ms).alias("pane"), "time", "kept", *_names(series)
    )
    # Shuffling plain rows is far cheaper than shuffling half-built lists.
    grouped = seen.repartition(*KEY).groupBy(*KEY, "pane")
    listed = grouped.agg(F.count_if("kept").alias("kept"), *map(_listed, series))
    arrays = [
        f"`{one.name}`{'.' + part if one.value else ''} as {name}"
        for one in series
        for part, name in zip(("time", "value"), _array_names(one), strict=False)
    ]
    return listed.selectExpr(*KEY, "pane", "kept", *arrays)


def windows(key_panes: DataFrame, series: Collection[Series], window: Window) -> DataFrame:
    """One row for each site, key and window `start` that has a kept request.

    The panes' length must divide `window.pane_ms`, and each pane must be one row.
    """
    length, slide = millis(window.length), millis(window.slide)
    pane = F.col("pane")
    starts = F.sequence(_floor(pane - length, slide) + slide, _floor(pane, slide), F.lit(slide))
    arrays = [name for one in series for name in _array_names(one)]
    spread = key_panes.repartition(*KEY).select(
        *KEY, "kept", F.explode(starts).alias("start"), F.struct("pane", *arrays).alias("part")
    )
    parts = spread.groupBy(*KEY, "start").agg(
        F.sum("kept").alias("kept"), F.sort_array(F.collect_list("part")).alias("parts")
    )
    joined = (f"flatten(parts.{name}) as {name}" for name in arrays)
    return parts.where("kept > 0").selectExpr(*KEY, "start", *joined)


def _listed(series: Series) -> Column:
    item = f"named_struct('time', time, 'value', `{series.name}`)" if series.value else "time"
    listed = f"sort_array(collect_list(if(`{series.name}` is null, null, {item})))"
    return F.expr(f"slice({listed}, 1, 1)" if series.is_baseline else listed).alias(series.name)


def _names(series: Collection[Series]) -> list[str]:
    return [one.name for one in series]


def _array_names(series: Series) -> list[str]:
    return [f"{series.name}_times"] + ([f"{series.name}_values"] if series.value else [])


def _floor(time: Column, step: int) -> Column:
    return time - F.pmod(time, F.lit(step))
