"""Removing people from the reports. Only seat holding names anyone."""

from collections.abc import Collection
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, select

from crawlwall.reports.daily.recent import naive
from crawlwall.reports.daily.tables import days, holding


def erase(connection: Connection, values: Collection[str], dry_run: bool) -> int:
    """How many rows are about these tokens or addresses. The caller commits."""
    # With networks of a single address, a network is that address.
    named = holding.c.holder.in_([*values, *(f"{value}/32" for value in values)])
    if dry_run:
        return len(connection.execute(select(holding.c.day).where(named)).all())
    return forget(connection, named)


def forget(connection: Connection, which: ColumnElement[bool]) -> int:
    """Their days count as changed, so that the next export removes the rows from its copy too."""
    touched = connection.scalars(select(holding.c.day).distinct().where(which)).all()
    now = naive(datetime.now(UTC))
    connection.execute(days.update().where(days.c.day.in_(touched)).values(changed_at=now))
    return connection.execute(holding.delete().where(which)).rowcount
