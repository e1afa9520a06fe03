"""The latest baselines in MySQL, where the scheduled job leaves them for the live one."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, column, delete, insert, select, table, text

from crawlwall.rules.store.database import Database

COLUMNS = ("site", "topic", "key", "value")
_TABLE = table("baselines", *map(column, COLUMNS))
# A site may have changed since, for example by moving its assets to a CDN.
_FRESH = text("learned_at > NOW() - INTERVAL 7 DAY")


def publish(database: Database, rows: Sequence[Mapping[str, Any]]) -> None:
    with database.connect() as connection:
        connection.execute(delete(_TABLE))
        if rows:
            connection.execute(insert(_TABLE), rows)
        connection.commit()


def current(connection: Connection) -> list[dict[str, Any]]:
    return [dict(row) for row in connection.execute(select(_TABLE).where(_FRESH)).mappings()]
