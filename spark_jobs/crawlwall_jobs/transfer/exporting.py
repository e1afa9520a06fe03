"""The report tables into a user's MySQL: the days that changed, checked, in one transaction."""

from collections.abc import Collection
from datetime import date

from pyspark.sql import SparkSession
from sqlalchemy import Table

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.text import counted
from crawlwall.reports.daily.progress import WORK
from crawlwall.reports.daily.tables import DAILY, days, holding
from crawlwall.rules.store.store import prepare_store
from crawlwall.rules.store.tables import MARK
from crawlwall.rules.store.turns import turn
from crawlwall.settings import Settings
from crawlwall_jobs.transfer.reading import CHECKS, Reading, checked, splits
from crawlwall_jobs.transfer.server import Server, open_server, run

_TABLES = (days, *DAILY)
_ROWS_IN_A_SPLIT = 100_000
_MOST_SPLITS = 4


def export_reports(spark: SparkSession, target: Server, settings: Settings) -> str:
    """Says what it did. Days that have expired here stay there, without their seat holders."""
    prepare_store(settings)
    with (
        open_server("Crawlwall's MySQL", settings.database_url()) as ours,
        turn(ours.database, WORK),
    ):
        _create(ours, target)
        here, there = _versions(ours, days.name), _versions(target, _copy(days))
        # No erasure or expiry could reach them any more.
        if expired := {day for day, _ in there} - {day for day, _ in here}:
            with target.connect() as connection:
                run(connection, f"DELETE FROM {_copy(holding)} WHERE {_among(expired)}")
                connection.commit()
        changed = sorted({day for day, _ in here - there})
        if not changed:
            return f"{target.name} has every day already."
        which = _among(changed)
        try:
            rows = sum(_stage(spark, ours, target, table, which) for table in _TABLES)
            with target.connect() as connection:
                for table in _TABLES:
                    names = ", ".join(f"`{column.name}`" for column in table.c)
                    run(connection, f"DELETE FROM {_copy(table)} WHERE {which}")
                    adding = f"INSERT INTO {_copy(table)} ({names})"
                    run(connection, f"{adding} SELECT {names} FROM {_draft(table)}")
                connection.commit()
        finally:
            target_drafts = ", ".join(map(_draft, _TABLES))
            with target.connect() as connection:
                run(connection, f"DROP TABLE IF EXISTS {target_drafts}")
    return f"Checked and exported {counted(rows, 'row')} of {counted(len(changed), 'day')}."


def _create(ours: Server, target: Server) -> None:
    names = [name(table) for table in _TABLES for name in (_copy, _draft)]
    listed = "SELECT table_name, table_comment FROM information_schema.tables"
    with target.connect() as connection:
        for name, comment in run(connection, f"{listed} WHERE table_schema = DATABASE()").all():
            if name.lower() in names and not comment.startswith(MARK):
                raise UsageError(f"{target.name} has a table {name} that is not Crawlwall's")
        for table in _TABLES:
            run(connection, f"CREATE TABLE IF NOT EXISTS {_copy(table)} {_definition(ours, table)}")


def _stage(spark: SparkSession, ours: Server, target: Server, table: Table, which: str) -> int:
    with target.connect() as connection:
        run(connection, f"DROP TABLE IF EXISTS {_draft(table)}")
        run(connection, f"CREATE TABLE {_draft(table)} {_definition(ours, table)}")
    (count,) = ours.one(f"SELECT COUNT(*) FROM {table.name} WHERE {which}")
    if not count:
        return 0
    source = ours.describe(table.name)
    parts = splits(ours, source, which, min(count // _ROWS_IN_A_SPLIT + 1, _MOST_SPLITS))
    reading = Reading(ours, table.name, source.fields, parts)
    named = [reading.text_of(field).alias(field.name) for field in source.fields]
    with checked(spark, reading, lambda texts: texts.select(*named, *CHECKS)) as read:
        writer = read.rows.write.format("jdbc").mode("append").options(**target.options)
        writer.save(dbtable=_draft(table), isolationLevel="REPEATABLE_READ", useBulkStmts="true")
    arrived = list(target.one(f"SELECT {', '.join(reading.totals)} FROM {_draft(table)}"))
    if arrived != read.totals:
        raise CrawlwallError(
            f"{arrived[0]:,} rows of {table.name} arrived at {target.name}, whose count or "
            f"checksum is not that of the {read.size:,} sent, so nothing was changed"
        )
    return read.size


def _definition(ours: Server, table: Table) -> str:
    statement: str = ours.one(f"SHOW CREATE TABLE {table.name}")[1]
    return statement[statement.index("(") :]


def _versions(server: Server, table: str) -> set[tuple[date, object]]:
    with server.connect() as connection:
        return set(map(tuple, run(connection, f"SELECT day, changed_at FROM {table}")))


def _among(chosen: Collection[date]) -> str:
    listed = ", ".join(f"'{day}'" for day in chosen)
    return f"day IN ({listed})"


def _copy(table: Table) -> str:
    return f"crawlwall_{table.name}"


def _draft(table: Table) -> str:
    return f"{_copy(table)}_new"
