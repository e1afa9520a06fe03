"""A backtest that the console asked for, on the lake's requests. A `spark-submit` application."""

import sys
from contextlib import closing
from datetime import UTC, timedelta

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from crawlwall.cleaning.again import cleaned_again
from crawlwall.lake import erasures
from crawlwall.lake.lake import open_lake
from crawlwall.lake.runs import Runs
from crawlwall.lake.tables import REQUESTS
from crawlwall.logs.known_ranges import proxy_ranges
from crawlwall.model.backtest import Backtest
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import counted, printable
from crawlwall.rules.backtests import Asked, Backtests
from crawlwall.rules.sources import Stamped, from_store
from crawlwall.rules.store.database import Database
from crawlwall.rules.store.store import RuleStore
from crawlwall.settings import LOOPBACK, Settings, load_settings
from crawlwall_jobs.backtest import compare
from crawlwall_jobs.detect.windows import usable
from crawlwall_jobs.session import spark_session

_SHOWN = 25
_CLOCK_ERROR = timedelta(hours=1)
# The stages hand over through a local folder, which a cluster's executors cannot see.
_ON_THIS_MACHINE = {
    "spark.master": "local[*]",
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
}


def backtest(spark: SparkSession, settings: Settings, name: str) -> None:
    """Its result goes into MySQL, and so does a failure that a user can act on."""
    with closing(Database.at(settings.database_url())) as database:
        backtests = Backtests(database)
        try:
            # Until it is stored, or a result could name someone who was erased meanwhile.
            with erasures.holding(database) as hold:
                result = _replayed(spark, settings, database, backtests.get(name))
                hold.confirm()
                backtests.finish(name, result=result.model_dump_json())
        except CrawlwallError as error:
            backtests.finish(name, failure=str(error))
            raise


def _replayed(
    spark: SparkSession, settings: Settings, database: Database, asked: Asked
) -> Backtest:
    before = from_store(RuleStore(database), f"v{asked.based_on}")
    ranges = {"crawler_ranges": before.rules.crawler_ranges}
    after = Stamped(Backtests(database).rules(asked).model_copy(update=ranges), "the draft")
    since, until = asked.since, asked.asked_at.replace(tzinfo=UTC)
    with open_lake(spark, settings) as lake:
        # Ending at the last judged batch gives both sides the same rows while ingest goes on.
        stored = usable(lake.read(REQUESTS), Runs(database).gated()).where(
            F.col("time").between(since, until) & (F.col("stored_at") >= since - _CLOCK_ERROR)
        )
        if stored.isEmpty():
            raise CrawlwallError(
                f"The lake has no request of the last {counted(asked.hours, 'hour')}. "
                "Choose a longer time, or wait for the next ingest."
            )
        proxies = proxy_ranges(settings.trusted_proxies)
        sides = [
            (cleaned_again(stored, side.rules, before.rules, proxies), side)
            for side in (before, after)
        ]
        return compare(sides, settings, most=_SHOWN)


if __name__ == "__main__":
    try:
        settings = load_settings()
        with spark_session(settings, connectors=True, conf=_ON_THIS_MACHINE) as spark:
            backtest(spark, settings, sys.argv[1])
    except CrawlwallError as error:
        sys.exit(f"Error: {printable(str(error))}")
