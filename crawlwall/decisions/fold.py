"""From a frame of findings to a frame of decisions, for `scan`."""

from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.decisions.choice import Terms
from crawlwall.decisions.in_arrow import fold_batches
from crawlwall.model.rule_set import RuleSet

KEY = ("site", "scope", "key")
_DETAIL = ("score", "reason", "evidence", "window_end", "found_at")


def decide(findings: DataFrame, rules: RuleSet, stamp: str) -> DataFrame:
    """Each key's findings through the fold, as if every policy enforced.

    So decisions on one key never overlap.
    """
    terms = {policy.name: Terms.of(policy) for policy in rules.policies}
    finding = F.struct("policy", "window_start", *_DETAIL)
    by_key = findings.groupBy(*KEY).agg(F.collect_list(finding).alias("findings"))
    times = (F.lit(None).cast("bigint").alias(name) for name in ("decided_ms", "until_ms"))
    schema = by_key.select(*KEY, F.get("findings", 0).alias("finding"), *times).schema
    actions = (F.lit(text) for p in rules.policies for text in (p.name, p.action.value))
    action = F.create_map(*actions).cast("map<string,string>")[F.col("finding.policy")]
    return by_key.mapInArrow(partial(fold_batches, terms), schema).select(
        *KEY,
        F.timestamp_millis("decided_ms").alias("decided_at"),
        F.timestamp_millis("until_ms").alias("until"),
        "finding.policy",
        "finding.window_start",
        action.alias("action"),
        *(f"finding.{name}" for name in _DETAIL),
        F.lit(stamp).alias("rule_set"),
    )
