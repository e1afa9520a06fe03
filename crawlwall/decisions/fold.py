"""The one fold that turns findings into decisions."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.model.durations import millis
from crawlwall.model.policies import Action, Policy
from crawlwall.model.rule_set import RuleSet

REACTION_MS = 5_000
"""From a request to nginx knowing of the decision it caused: shipping, two batches, a sync."""
LONGEST_LIVE_WINDOW_MS = 15 * 60_000
SCHEDULE_MS = 5 * 60_000
"""Longer windows are scored on a schedule, by a run that takes `SCHEDULED_RUN_MS`."""
SCHEDULED_RUN_MS = 60_000

KEY = ("site", "scope", "key")
_DETAIL = ("action", "score", "reason", "evidence", "window_end", "found_at")


def decide(findings: DataFrame, rules: RuleSet, stamp: str) -> DataFrame:
    """Each key's findings in time order, each a decision unless its evidence is spent.

    Evidence is spent when its window starts before the key's last decision ends: those requests
    were refused, or already answered for. So decisions on one key never overlap.
    """
    terms = _terms(rules)
    decided = F.col("decided_ms")
    timed = findings.select("*", F.try_element_at(terms, F.col("policy")).alias("terms")).select(
        "*", "terms.*"
    )
    timed = timed.withColumn("decided_ms", _decided_at())
    # The fields' order is the order of choice: the earliest, then the strongest and longest.
    candidate = F.struct(
        decided,
        (-F.col("strength")).alias("mildness"),
        (-F.col("duration_ms")).alias("brevity"),
        "policy",
        "window_start",
        (decided + F.col("duration_ms")).alias("until_ms"),
        *_DETAIL,
    )
    by_key = timed.groupBy(*KEY).agg(F.sort_array(F.collect_list(candidate)).alias("candidates"))
    return by_key.select(*KEY, F.inline(_unspent(F.col("candidates")))).select(
        *KEY,
        F.timestamp_millis(decided).alias("decided_at"),
        F.timestamp_millis("until_ms").alias("until"),
        "policy",
        "window_start",
        *_DETAIL,
        F.lit(stamp).alias("rule_set"),
    )


def _terms(rules: RuleSet) -> Column:
    def of(policy: Policy) -> Column:
        return F.struct(
            F.lit(policy.action.value).alias("action"),
            F.lit(list(Action).index(policy.action)).alias("strength"),
            F.lit(millis(policy.duration)).cast("bigint").alias("duration_ms"),
            F.lit(millis(policy.window) <= LONGEST_LIVE_WINDOW_MS).alias("live"),
        )

    entries = (column for policy in rules.policies for column in (F.lit(policy.name), of(policy)))
    kind = "map<string,struct<action:string,strength:int,duration_ms:bigint,live:boolean>>"
    return F.create_map(*entries).cast(kind)


def _decided_at() -> Column:
    """No earlier than the live or scheduled job could have made it."""
    known = F.unix_millis("found_at") + REACTION_MS
    next_run = known + F.pmod(-known, F.lit(SCHEDULE_MS))
    return F.when(F.col("live"), known).otherwise(next_run + SCHEDULED_RUN_MS)


def _unspent(candidates: Column) -> Column:
    def step(chosen: Column, n: Column) -> Column:
        last_until = candidates[F.element_at(chosen, -1)]["until_ms"]
        fresh = F.unix_millis(candidates[n]["window_start"]) >= last_until
        return F.when(fresh, F.concat(chosen, F.array(n))).otherwise(chosen)

    places = F.sequence(F.lit(0), F.size(candidates) - 1)
    return F.transform(F.aggregate(places, F.array(F.lit(0)), step), lambda n: candidates[n])
