"""Adds each new batch to the five-minute periods. The detect job calls it, to share its Spark."""

from datetime import UTC, datetime, timedelta

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.decisions.rows import prefixes
from crawlwall.lake.lake import Lake
from crawlwall.lake.runs import Runs
from crawlwall.lake.tables import REQUESTS
from crawlwall.model.durations import from_micros
from crawlwall.reports.daily import bounds, costs, progress, recent
from crawlwall.reports.daily.decided import decided_on
from crawlwall.reports.daily.progress import ROLLUP, Progress
from crawlwall.reports.daily.visitors import keys_seen, with_visitor
from crawlwall.rules.sources import from_store
from crawlwall.rules.store.database import Database
from crawlwall.rules.store.store import RuleStore
from crawlwall.rules.store.turns import turn
from crawlwall.settings import Settings
from crawlwall_jobs.detect.windows import usable

_AHEAD = timedelta(days=1)
"""A clock in the wrong zone is at most so far ahead."""


def roll_up(lake: Lake, database: Database, settings: Settings) -> None:
    """A decision never reaches back, so a batch can be counted once and for all."""
    with turn(database, "counting the latest traffic"):
        with database.connect() as connection:
            done = progress.load(connection, ROLLUP).batch
        gated, now = Runs(database).gated(done), datetime.now(UTC)
        if gated.through <= done:
            return
        oldest = now - settings.lake_retention
        new = usable(lake.read(REQUESTS), gated).where(F.col("batch") > done)
        periods = _periods(new.where(F.col("time").between(oldest, now + _AHEAD)), database)
        rows = periods.toArrow().to_pylist() if periods else []
        with database.connect() as connection:
            recent.add(connection, rows)
            recent.expire(connection, oldest)
            progress.save(connection, ROLLUP, Progress(batch=gated.through))
            connection.commit()


def _periods(requests: DataFrame, database: Database) -> DataFrame | None:
    ((first,),) = requests.agg(F.min(F.unix_micros("time"))).collect()
    if first is None:
        return None
    rules = from_store(RuleStore(database), "current").rules
    with database.connect() as connection:
        seen = keys_seen(requests, prefixes(connection, from_micros(first)))
        in_force = decided_on(connection, seen)
    placed = bounds.with_place(requests, bounds.busiest(requests, rules))
    return costs.periods(with_visitor(placed, in_force, rules))
