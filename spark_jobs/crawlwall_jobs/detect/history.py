"""Keeping each site's tallies in the lake, and learning its baselines from them."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.detection.baselines import (
    LAG,
    MEMORY,
    OF_SITES,
    PERIOD,
    PERIOD_MS,
    Baselines,
    learned,
)
from crawlwall.detection.observing import observe
from crawlwall.detection.tallies import tallies
from crawlwall.lake.lake import Lake
from crawlwall.lake.tables import HISTORY
from crawlwall.model.durations import epoch_ms, from_epoch_ms
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.store import baselines as published
from crawlwall.rules.store.database import Database
from crawlwall_jobs.detect.windows import WINDOWS_AT_ONCE, inside
from crawlwall_jobs.detect.work import Work

_MOST_PUBLISHED = 50_000


def record(lake: Lake, requests: DataFrame, rules: RuleSet, starts: list[int]) -> None:
    """Whole periods are replaced in one commit, so recording them again doubles nothing."""
    start = F.timestamp_millis(F.col("period") * PERIOD_MS)
    for n in range(0, len(starts), WINDOWS_AT_ONCE):
        some = starts[n : n + WINDOWS_AT_ONCE]
        rows = tallies(observe(inside(requests, PERIOD, some), rules)).withColumn(
            "period_start", start
        )
        these = F.col("period_start").isin([from_epoch_ms(start) for start in some])
        lake.fitted(HISTORY, rows.drop("period")).writeTo(lake.name(HISTORY)).overwrite(these)
        lake.sync(HISTORY)


def since(lake: Lake, start_ms: int) -> Baselines:
    """For the requests from then on."""
    values = learned(_history(lake, start_ms)).where(F.col("period") >= start_ms // PERIOD_MS)
    return Baselines(values.toArrow())


def publish(lake: Lake, database: Database, work: Work) -> None:
    now_ms = epoch_ms(work.now)
    values = learned(_history(lake, now_ms), at=now_ms // PERIOD_MS).select(*published.COLUMNS)
    # A group that is left out counts as a new one, so the smallest are.
    most = values.orderBy(F.desc(F.col("key") == ""), F.desc("value")).take(_MOST_PUBLISHED)
    published.publish(database, [row.asDict() for row in most])


def _history(lake: Lake, start_ms: int) -> DataFrame:
    remembered = F.col("period_start") >= from_epoch_ms(start_ms - (MEMORY + LAG) * PERIOD_MS)
    of_sites = F.col("topic").isin([topic.value for topic in OF_SITES])
    period = F.floor(F.unix_millis("period_start") / PERIOD_MS)
    rows = lake.read(HISTORY).where(remembered | of_sites)
    return rows.withColumn("period", period).drop("period_start")
