"""Panes and windows: what each key did in a stretch of time, as arrays in time order.

A series `s` is held as `s_times` (epoch milliseconds) and, when it has values, `s_values` (their
64-bit hashes). Requests are grouped into panes once; windows are joined panes.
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


def keyed(requests: DataFrame, scope: Scope, rules: RuleSet) -> DataFrame:
    """Add the `key` of a scope, and the `query` that the rule set's query fields make."""
    parts = [F.try_element_at("fields", F.lit(name)) for name in rules.query_fields]
    query = F.lit(None)
    if parts:
        query = F.when(F.coalesce(*parts).isNotNull(), F.to_json(F.array(*parts)))
    return requests.withColumns({"key": key_of(scope, rules), "query": query})


def key_of(scope: Scope, rules: RuleSet) -> Column:
    key = F.col("group_key" if scope is Scope.GROUP else "client_key")
    return network_of(key, rules) if scope is Scope.NETWORK else key


def network_of(client_key: Column, rules: RuleSet) -> Column:
    return network_key(client_key, rules.ipv4_network_prefix, rules.ipv6_network_prefix)


def panes(keyed_requests: DataFrame, series: Collection[Series], pane_ms: int) -> DataFrame:
    """One row for each site, key and `pane` (its start) that has a request."""
    time = F.unix_millis("time")
    seen = keyed_requests.select(
        *KEY,
        _floor(time, pane_ms).alias("pane"),
        *(_observation(one, time).alias(one.name) for one in series),
    )
    # Shuffling plain rows is far cheaper than shuffling half-built lists.
    grouped = seen.repartition(*KEY).groupBy(*KEY, "pane")
    return _unzipped(
        grouped.agg(*(F.sort_array(F.collect_list(s.name)).alias(s.name) for s in series)), series
    )


def windows(key_panes: DataFrame, series: Collection[Series], window: Window) -> DataFrame:
    """One row for each site, key and window `start` that has a request.

    The panes' length must divide `window.pane_ms`, and each pane must be one row.
    """
    length, slide = millis(window.length), millis(window.slide)
    pane = F.col("pane")
    starts = F.sequence(_floor(pane - length, slide) + slide, _floor(pane, slide), F.lit(slide))
    arrays = [name for one in series for name in _array_names(one)]
    spread = key_panes.repartition(*KEY).select(
        *KEY, F.explode(starts).alias("start"), F.struct("pane", *arrays).alias("part")
    )
    parts = spread.groupBy(*KEY, "start").agg(F.sort_array(F.collect_list("part")).alias("parts"))
    return parts.select(*KEY, "start", *(F.flatten(f"parts.{name}").alias(name) for name in arrays))


def _observation(series: Series, time: Column) -> Column:
    if series.value is None:
        return F.when(F.expr(series.when), time)
    value = F.expr(series.value)
    pair = F.struct(time.alias("time"), F.xxhash64(value).alias("value"))
    return F.when(F.expr(series.when) & value.isNotNull(), pair)


def _unzipped(frame: DataFrame, series: Collection[Series]) -> DataFrame:
    arrays = []
    for one in series:
        found = F.col(one.name)
        columns = [found] if one.value is None else [found["time"], found["value"]]
        arrays += [c.alias(name) for c, name in zip(columns, _array_names(one), strict=True)]
    return frame.select(*KEY, "pane", *arrays)


def _array_names(series: Series) -> list[str]:
    return [f"{series.name}_times"] + ([f"{series.name}_values"] if series.value else [])


def _floor(time: Column, step: int) -> Column:
    return time - F.pmod(time, F.lit(step))
