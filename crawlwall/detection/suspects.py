"""Narrowing many requests down to those of the keys that might be found, without losing a finding.

A key is scored on the requests of its *unit*: its own, or its whole address block's when any
policy looks at blocks.
"""

from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.detection.measure import candidates, series_by_scope
from crawlwall.detection.panes import key_of, keyed, network_of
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


def suspects(requests: DataFrame, rules: RuleSet) -> DataFrame:
    """The keys with enough `requests` for some policy: `site`, `scope`, `key` and `unit`."""
    policies, key = enabled(rules.policies), F.col("key")

    def of(scope: Scope) -> DataFrame:
        found = candidates(keyed(requests, scope, rules), policies, scope)
        unit = key if scope is unit_scope(rules) else network_of(key, rules)
        return found.select(
            "site", F.lit(scope.value).alias("scope"), key, unit.alias("unit"), "requests"
        )

    return reduce(DataFrame.union, map(of, sorted({policy.scope for policy in policies})))


def unit_scope(rules: RuleSet) -> Scope:
    by_network = Scope.NETWORK in series_by_scope(enabled(rules.policies))
    return Scope.NETWORK if by_network else Scope.CLIENT
