"""What nginx would have done with each request, had it enforced the decisions."""

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.decisions.choice import SCHEDULE_MS, SCHEDULED_RUN_MS
from crawlwall.detection.panes import key_of
from crawlwall.model.policies import Action, Scope
from crawlwall.model.rule_set import RuleSet, enabled

ALLOW = "allow"

_DAY_SECONDS = 86_400
_OF_GROUP = f"_{Scope.GROUP}"


def with_verdict(
    requests: DataFrame,
    decisions: DataFrame,
    rules: RuleSet,
    *,
    scopes: Iterable[Scope] | None = None,
    spared: DataFrame | None = None,
) -> DataFrame:
    """Add `action`: the strongest among the decisions in force on the request's keys, or allow.

    A decision touches only requests later than itself, and never a shielded one. One on a group
    leaves a `spared` client alone. `scopes` are by default those of the policies.
    """
    time = F.col("time")
    if scopes is None:
        scopes = (policy.scope for policy in enabled(rules.policies))
    actions = []
    for scope in sorted(set(scopes)):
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
            & (key_of(scope, rules) == F.col("_key"))
            & (_day(time) == F.col("_day"))
            & (time > F.col("_from"))
            & (time < F.col("_until"))
            & F.col("shield").isNull()
        )
        requests = requests.join(periods, in_force, "left").select(*requests.columns, f"_{scope}")
        actions.append(f"_{scope}")
    if spared is not None and _OF_GROUP in actions:
        requests = _without_spared(requests, spared)
    taken = (
        F.when(F.col(name) == action.value, action.value)
        for action in reversed(Action)
        for name in actions
    )
    return requests.withColumn("action", F.coalesce(*taken, F.lit(ALLOW))).drop(*actions)


def would_be_spared(requests: DataFrame, assets: DataFrame, decisions: DataFrame) -> DataFrame:
    """When the jobs would have spared the clients that meet a decision on a group.

    At once if one loaded assets as part of the finding's window, or does so during the decision.
    For assets from the day before it, from the next scheduled run on.
    """
    of_groups = decisions.where(F.col("scope") == Scope.GROUP.value).select(
        "site", F.col("key").alias("group_key"), "decided_at", "until", "window_start", "window_end"
    )
    inside = F.expr("time >= window_start and time < window_end")
    each = ("site", "client_key", "decided_at", "until")
    met = (
        requests.join(of_groups, ["site", "group_key"], "inner")
        .where("time >= window_start and time < until")
        .groupBy(*each, "window_start", "window_end")
        .agg(F.bool_or(inside).alias("member"))
    )
    known = F.unix_millis("decided_at")
    seen = F.timestamp_millis(known + F.pmod(-known, F.lit(SCHEDULE_MS)) + SCHEDULED_RUN_MS)
    at_once = (F.col("member") & inside) | (F.col("time") > F.col("decided_at"))
    since = F.when(at_once, F.greatest("time", "decided_at")).otherwise(seen)
    return (
        assets.join(met, ["site", "client_key"], "inner")
        .where("time >= decided_at - interval 1 day and time < until")
        .groupBy(*each)
        .agg(F.min(since).alias("since"))
        .drop("decided_at")
    )


def _without_spared(requests: DataFrame, spared: DataFrame) -> DataFrame:
    spans = spared.groupBy("site", "client_key").agg(
        F.collect_list(F.struct("since", "until")).alias("_spans")
    )
    is_spared = F.expr("exists(_spans, span -> time >= span.since and time < span.until)")
    joined = requests.join(spans, ["site", "client_key"], "left")
    return joined.withColumn(
        _OF_GROUP, F.when(~is_spared.eqNullSafe(True), F.col(_OF_GROUP))
    ).select(*requests.columns)


def _day(time: Column) -> Column:
    return (F.unix_seconds(time) / _DAY_SECONDS).cast("int")
