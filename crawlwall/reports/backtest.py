"""Who is treated differently under two rule sets."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.decisions.fold import KEY
from crawlwall.reports.queries import most_stopped

_DETAIL = ("action", "decided_at", "policy", "reason", "requests", "stopped", "rule_set")


class Change(StrEnum):
    STOPPED = "newly stopped"
    RELEASED = "released"
    OTHER_ACTION = "other action"
    NONE = "unchanged"


@dataclass(frozen=True)
class Changed:
    keys: int
    worst: list[dict[str, Any]]


def changes(before: DataFrame, after: DataFrame) -> DataFrame:
    """Takes two results of `decided_keys`. The evidence is the new one, unless there is none."""
    old, new = F.col("old"), F.col("new")
    both = before.select(*KEY, F.struct(*_DETAIL).alias("old")).join(
        after.select(*KEY, F.struct(*_DETAIL).alias("new")), list(KEY), "full"
    )
    change = (
        F.when(old.isNull(), Change.STOPPED.value)
        .when(new.isNull(), Change.RELEASED.value)
        .when(old["action"] != new["action"], Change.OTHER_ACTION.value)
        .otherwise(Change.NONE.value)
    )
    return both.select(
        change.alias("change"),
        *KEY,
        *(F.coalesce(new, old)[name].alias(name) for name in _DETAIL),
        F.coalesce(old["stopped"], F.lit(0)).alias("stopped_before"),
        F.coalesce(new["stopped"], F.lit(0)).alias("stopped_after"),
    )


def by_change(compared: DataFrame, most: int) -> dict[Change, Changed]:
    counts = {Change(change): keys for change, keys in compared.groupBy("change").count().collect()}
    return {
        change: Changed(keys, most_stopped(compared.where(F.col("change") == change.value), most))
        for change in Change
        if (keys := counts.get(change))
    }
