"""Replacing and expiring the days of the reports."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, select

from crawlwall.reports.daily import erasing, recent, tables
from crawlwall.reports.daily.tables import DAILY, FORMAT, days
from crawlwall.settings import Settings

Figures = Mapping[Table, Sequence[dict[str, Any]]]


class Basis(NamedTuple):
    """What a day's figures were made from."""

    time_zone: str
    first_batch: int | None
    orders_digest: int


def made(connection: Connection) -> dict[date, Basis]:
    query = select(days.c.day, *(days.c[name] for name in Basis._fields))
    return {day: Basis(*basis) for day, *basis in connection.execute(query)}


def replace(connection: Connection, day: date, basis: Basis, figures: Figures) -> None:
    """Readers see the old day until the caller commits."""
    now = recent.naive(datetime.now(UTC))
    record = {**basis._asdict(), "made_at": now, "changed_at": now, "format": FORMAT}
    for table in (days, *DAILY):
        connection.execute(table.delete().where(table.c.day == day))
        if rows := [record] if table is days else figures.get(table):
            connection.execute(table.insert(), [row | {"day": day} for row in rows])


def expire(connection: Connection, settings: Settings, now: datetime) -> None:
    """Seat holders are people, so they go when the decisions' copy does."""
    old = select(days.c.day).where(
        days.c.made_at < recent.naive(now - settings.lake_record_retention)
    )
    erasing.forget(connection, tables.holding.c.day.in_(connection.scalars(old).all()))
    for table in (days, *DAILY):
        connection.execute(
            table.delete().where(table.c.day < (now - settings.report_retention).date())
        )
