"""The task of `crawlwall_backtest`."""

from contextlib import closing
from typing import Any

from airflow.sdk import Context

from crawlwall.settings import Settings
from crawlwall_console.connections import LAKE, MYSQL
from crawlwall_dags.support.connected import without_retry
from crawlwall_dags.support.spark import SparkJobOperator


class BacktestOperator(SparkJobOperator):
    def __init__(self, **options: Any) -> None:
        super().__init__(job="lake_backtest.py", needs=(MYSQL, LAKE), **options)

    def before_submit(self, settings: Settings, context: Context) -> None:
        from crawlwall.lake.run_history import messages_since
        from crawlwall.rules.backtests import Backtests
        from crawlwall.rules.store.database import Database
        from crawlwall_jobs.ingest import BRIEF_MESSAGES

        with without_retry(), closing(Database.at(settings.database_url())) as database:
            asked = Backtests(database).get(*self.arguments(context))
            with database.connect() as connection:
                self.is_brief = messages_since(connection, asked.since) < BRIEF_MESSAGES

    def arguments(self, context: Context) -> list[str]:
        return [context["params"]["backtest"]]
