"""Narrowing many requests down to those of the keys that might be found, without losing a finding.

A key is scored on the requests of its *units*: clients, or whole address blocks when any policy
looks at blocks. A group has those of all its clients, whose assets are part of its evidence.
"""

from collections.abc import Set
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.detection.measure import candidates, keyed, series_by_scope
from crawlwall.detection.panes import key_of, network_of
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet, enabled


def units(requests: DataFrame, rules: RuleSet) -> DataFrame:
    """The `site` and `unit` of these requests, perhaps repeated."""
    return requests.select("site", key_of(unit_scope(rules), rules).alias("unit"))


def around(requests: DataFrame, wanted: DataFrame, rules: RuleSet) -> DataFrame:
    """The requests of the `wanted` units."""
    wanted = F.broadcast(wanted.select(F.col("site").alias("_site"), "unit"))
    same = (F.col("site") == F.col("_site")) & (key_of(unit_scope(rules), rules) == F.col("unit"))
    return requests.join(wanted, same, "left_semi")


def thinned(requests: DataFrame, rules: RuleSet, most: int) -> DataFrame:
    """A random part, of about `most`, of each unit that has more."""
    sizes = units(requests, rules).groupBy("site", "unit").count().where(F.col("count") > most)
    frame = requests.withColumn("unit", key_of(unit_scope(rules), rules))
    step = F.coalesce(F.ceil(F.col("count") / most), F.lit(1))
    chosen = F.xxhash64("line") % step == 0
    return (
        frame.join(F.broadcast(sizes), ["site", "unit"], "left").where(chosen).drop("unit", "count")
    )


def suspects(observations: DataFrame, rules: RuleSet) -> DataFrame:
    """The keys that some policy could find: `site`, `scope`, `key` and their `requests`."""
    policies = enabled(rules.policies)

    def of(scope: Scope) -> DataFrame:
        own = [policy for policy in policies if policy.scope is scope]
        found = candidates(keyed(observations, scope, rules), own)
        return found.select("site", F.lit(scope.value).alias("scope"), "key", "requests")

    return reduce(DataFrame.union, map(of, sorted({policy.scope for policy in policies})))


def behind(requests: DataFrame, keys: DataFrame, scopes: Set[Scope], rules: RuleSet) -> DataFrame:
    """The requests of the units of these `keys`, which are of these `scopes`."""
    key, of_groups = F.col("key"), F.col("scope") == Scope.GROUP.value
    is_unit = F.col("scope") == unit_scope(rules).value
    unit = F.when(is_unit, key).otherwise(network_of(key, rules)).alias("unit")
    wanted = keys.where(~of_groups).select("site", unit)
    if Scope.GROUP in scopes:
        groups = F.broadcast(keys.where(of_groups).select("site", key.alias("group_key")))
        members = requests.join(groups, ["site", "group_key"], "left_semi")
        wanted = wanted.union(units(members, rules).distinct())
    return around(requests, wanted, rules)


def unit_scope(rules: RuleSet) -> Scope:
    by_network = Scope.NETWORK in series_by_scope(enabled(rules.policies))
    return Scope.NETWORK if by_network else Scope.CLIENT
