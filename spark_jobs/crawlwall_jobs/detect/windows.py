"""The lake's requests, and the windows that they lie in."""

import operator
from collections.abc import Collection
from functools import reduce

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.detection.conditions import MEASURED
from crawlwall.lake.runs import Gated
from crawlwall.model.durations import from_epoch_ms, millis
from crawlwall.model.policies import Window

WINDOWS_AT_ONCE = 200
"""Iceberg stops pruning files by a longer list of values."""


def usable(requests: DataFrame, gated: Gated) -> DataFrame:
    """The requests, filtered ones too, that the quality gate has let through."""
    kept = requests.where(F.col("batch") <= gated.through).withColumn("line", F.col("offset"))
    withheld = [
        {"batch": batch, "source": each.source}
        for each in gated.withheld
        for batch in range(each.first_batch, each.last_batch + 1)
    ]
    if not withheld:
        return kept
    failed = requests.sparkSession.createDataFrame(pa.Table.from_pylist(withheld))
    return kept.join(F.broadcast(failed), ["batch", "source"], "left_anti")


def inside(requests: DataFrame, window: Window, starts: Collection[int]) -> DataFrame:
    """Windows far apart do not cause the time between them to be read."""
    stretches: list[list[int]] = []
    for start in sorted(starts):
        if not stretches or start > stretches[-1][1]:
            stretches.append([start, start])
        stretches[-1][1] = start + millis(window.length)
    return requests.where(reduce(operator.or_, (between(*ends) for ends in stretches)))


def between(start: int, end: int) -> Column:
    return (F.col("time") >= from_epoch_ms(start)) & (F.col("time") < from_epoch_ms(end))


def starting_at(starts: Collection[int]) -> Column:
    return F.col("window_start").isin([from_epoch_ms(start) for start in starts])


def pane_start(pane_ms: int) -> Column:
    """A pane is a stretch of time that no window's edge cuts."""
    time = F.unix_millis("time")
    return time - F.pmod(time, F.lit(pane_ms))


def counts(requests: DataFrame, window: Window) -> dict[int, int]:
    """The measured requests in each window that has any.

    By Spark's own windows, so that it is a check on ours.
    """
    pane = F.timestamp_millis(pane_start(window.pane_ms)).alias("pane")
    panes = requests.where(f"{MEASURED} and not filtered").groupBy(pane).count()
    length, slide = (f"{millis(each)} milliseconds" for each in (window.length, window.slide))
    sums = panes.groupBy(F.window("pane", length, slide)).agg(F.sum("count").alias("requests"))
    return {
        row[0]: row[1] for row in sums.select(F.unix_millis("window.start"), "requests").collect()
    }
