"""What nginx would have done with each request, had it enforced the decisions."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.detection.panes import network_of
from crawlwall.model.policies import Action, Scope
from crawlwall.model.rule_set import RuleSet, enabled

ALLOW = "allow"

_DAY_SECONDS = 86_400


def with_verdict(requests: DataFrame, decisions: DataFrame, rules: RuleSet) -> DataFrame:
    """Add `action`: the strongest among the decisions in force on the request's keys, or allow.

    A decision touches only requests later than itself, and never a shielded one.
    """
    time = F.col("time")
    actions = []
    for scope in sorted({policy.scope for policy in enabled(rules.policies)}):
        # Joining by day keeps a key with years of decisions from meeting them all on each request.
        periods = decisions.where(F.col("scope") == scope.value).select(
            F.col("site").alias("_site"),
            F.col("key").alias("_key"),
            F.col("decided_at").alias("_from"),
            F.col("until").alias("_until"),
            F.col("action").alias(f"_{scope}"),
            F.explode(F.sequence(_day(F.col("decided_at")), _day(F.col("until")))).alias("_day"),
        )
        in_force = (
            (F.col("site") == F.col("_site"))
            & (key_in(scope, rules) == F.col("_key"))
            & (_day(time) == F.col("_day"))
            & (time > F.col("_from"))
            & (time < F.col("_until"))
            & F.col("shield").isNull()
        )
        requests = requests.join(periods, in_force, "left").select(*requests.columns, f"_{scope}")
        actions.append(f"_{scope}")
    taken = (
        F.when(F.col(name) == action.value, action.value)
        for action in reversed(Action)
        for name in actions
    )
    return requests.withColumn("action", F.coalesce(*taken, F.lit(ALLOW))).drop(*actions)


def key_in(scope: Scope, rules: RuleSet) -> Column:
    key = F.col("client_key")
    return network_of(key, rules) if scope is Scope.NETWORK else key


def _day(time: Column) -> Column:
    return (F.unix_seconds(time) / _DAY_SECONDS).cast("int")
