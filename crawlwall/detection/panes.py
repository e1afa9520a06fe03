"""Panes and windows: what each key did in a stretch of time.

Observations are grouped into panes once; windows are joined panes. A series `s` is held as
`s_count` and, as deep as it is needed, the arrays `s_values` and `s_times` (epoch milliseconds).
A baseline is held as `s_first`.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import IntEnum, auto

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.addresses import network_key
from crawlwall.model.durations import millis
from crawlwall.model.indicators import Series
from crawlwall.model.policies import Scope, Window
from crawlwall.model.rule_set import RuleSet

KEY = ("site", "key")


class Depth(IntEnum):
    COUNT = auto()
    VALUES = auto()
    """In no order, and once a pane."""
    SEQUENCE = auto()
    """Every observation, in time order."""


Held = Mapping[Series, Depth]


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


def panes(keyed_observations: DataFrame, held: Held, pane_ms: int) -> DataFrame:
    """One row for each site, key and `pane` (its start), with how many requests it has `kept`.

    A window is `shared` if the least and greatest hashes of its panes' clients differ.
    """
    seen = keyed_observations.select(
        *KEY,
        _floor(F.col("time"), pane_ms).alias("pane"),
        F.xxhash64("client_key").alias("sender"),
        "time",
        "kept",
        *(one.name for one in held),
    )
    if max(held.values()) > Depth.COUNT:
        # Shuffling plain rows is far cheaper than shuffling half-built lists.
        seen = seen.repartition(*KEY)
    common = ("count_if(kept) as kept", "min(sender) as sender", "max(sender) as last_sender")
    parts = (sql for one, depth in held.items() for sql in _gathered(one, depth))
    frame = seen.groupBy(*KEY, "pane").agg(*map(F.expr, (*common, *parts)))
    pairs = [one.name for one, depth in held.items() if depth is Depth.SEQUENCE and one.value]
    unzipped = (f"{n}_pairs.{part} as {n}_{part}s" for n in pairs for part in ("time", "value"))
    return frame.selectExpr("*", *unzipped).drop(*(f"{name}_pairs" for name in pairs))


def windows(key_panes: DataFrame, held: Held, kinds: Sequence[Window]) -> DataFrame:
    """One row for each site, key, `kind` (its place) and window `start` that has a kept request.

    The panes' length must divide each `pane_ms`, and each pane must be one row.
    """
    starts = (
        f"transform({_starts(window)}, start -> struct({n} as kind, start))"
        for n, window in enumerate(kinds)
    )
    arrays = [name for one, depth in held.items() for name in _array_names(one, depth)]
    totals = ["sum(kept) as kept", "min(sender) != max(last_sender) as shared", *map(_summed, held)]
    if arrays:
        totals.append(f"sort_array(collect_list(struct(pane, {', '.join(arrays)}))) as parts")
    spread = key_panes.repartition(*KEY).selectExpr("*", f"inline(concat({', '.join(starts)}))")
    frame = spread.groupBy(*KEY, "kind", "start").agg(*map(F.expr, totals)).where("kept > 0")
    return frame.selectExpr("*", *(f"flatten(parts.{n}) as {n}" for n in arrays)).drop("parts")


def _gathered(series: Series, depth: Depth) -> Iterator[str]:
    name, seen = series.name, f"`{series.name}`"
    if series.is_baseline:
        yield f"min_by({seen}, if({seen} is null, null, time)) as {name}_first"
        return
    yield f"count({seen}) as {name}_count"
    if depth is Depth.SEQUENCE:
        item = f"struct(time, {seen} as value)" if series.value else "time"
        listed = f"sort_array(collect_list(if({seen} is null, null, {item})))"
        yield f"{listed} as {name}_{'pairs' if series.value else 'times'}"
    elif depth is Depth.VALUES:
        yield f"collect_set({seen}) as {name}_values"


def _summed(series: Series) -> str:
    first, count = f"{series.name}_first", f"{series.name}_count"
    if series.is_baseline:
        return f"min_by({first}, if({first} is null, null, pane)) as {first}"
    return f"sum({count}) as {count}"


def _array_names(series: Series, depth: Depth) -> list[str]:
    times = [f"{series.name}_times"] * (depth is Depth.SEQUENCE)
    return times + [f"{series.name}_values"] * bool(series.value and depth > Depth.COUNT)


def _starts(window: Window) -> str:
    length, slide = f"{millis(window.length)}L", f"{millis(window.slide)}L"
    first = f"pane - {length} - pmod(pane - {length}, {slide}) + {slide}"
    return f"sequence({first}, pane - pmod(pane, {slide}), {slide})"


def _floor(time: Column, step: int) -> Column:
    return time - F.pmod(time, F.lit(step))
