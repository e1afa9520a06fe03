"""Between the editable tables and a rule set as plain data."""

import re
from collections import defaultdict
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Connection, Table, select

from crawlwall.rules.changes import Plain
from crawlwall.rules.store.tables import PARTS, SECTIONS, settings

_POSITION_STEP = 10
"""Leaves room to put a row between two others."""


def read(connection: Connection, lock: bool = False) -> Plain:
    """With `lock`, nobody can change or add a row until the transaction ends."""
    data = {"format": 1, **next(iter(_entries(connection, settings, lock)), {})}
    for table in SECTIONS:
        entries = data[table.name] = _entries(connection, table, lock)
        if table in PARTS:
            key, part = PARTS[table]
            owned = _parts(connection, part, lock)
            for entry in entries:
                entry[key] = owned[entry["name"]]
    return data


def write(connection: Connection, data: Plain, present: Plain) -> None:
    """Make the tables, which hold `present`, hold `data`. Equal sections keep their rows."""
    connection.execute(settings.delete())
    connection.execute(settings.insert(), _row(settings, data))
    for table in SECTIONS:
        entries = data[table.name]
        if entries == present[table.name]:
            continue
        if table in PARTS:
            # Deleting the owners cascades, but not over rows loaded with that check off.
            connection.execute(PARTS[table][1].delete())
        connection.execute(table.delete())
        rows = [_row(table, entry) for entry in entries]
        if "position" in table.c:
            rows = [row | {"position": n * _POSITION_STEP} for n, row in enumerate(rows, 1)]
        _insert(connection, table, rows)
        if table in PARTS:
            key, part = PARTS[table]
            rows = [
                ({"cidr": item} if "cidr" in part.c else item) | {"owner": entry["name"]}
                for entry in entries
                for item in entry[key]
            ]
            _insert(connection, part, rows)


def _insert(connection: Connection, table: Table, rows: list[Plain]) -> None:
    if rows:
        connection.execute(table.insert(), rows)


def _fields(table: Table) -> list[Column[Any]]:
    return [column for column in table.c if column.key not in ("id", "position")]


def _select(connection: Connection, table: Table, lock: bool) -> Any:
    order = [table.c.position.is_(None), table.c.position] if "position" in table.c else []
    query = select(*_fields(table)).order_by(*order, table.c.id)
    return connection.execute(query.with_for_update() if lock else query).all()


def _entries(connection: Connection, table: Table, lock: bool) -> list[Plain]:
    fields = _fields(table)
    return [
        {column.key: _value(column, cell) for column, cell in zip(fields, row, strict=True)}
        for row in _select(connection, table, lock)
    ]


def _parts(connection: Connection, table: Table, lock: bool) -> dict[str, list[Any]]:
    """By their owner's name, in which a foreign key overlooks trailing spaces."""
    owned = defaultdict(list)
    if "cidr" in table.c:
        for owner, cidr in _select(connection, table, lock):
            owned[owner.rstrip()].append(cidr)
    else:
        for item in _entries(connection, table, lock):
            owned[item.pop("owner").rstrip()].append(item)
    return owned


def _value(column: Column[Any], cell: Any) -> Any:
    if column.info.get("words"):
        return re.findall(r"[^\s,]+", cell or "")
    if isinstance(cell, datetime):
        return f"{cell.isoformat()}Z"
    # Table editors leave an empty string where a value was cleared.
    return None if cell == "" else cell


def _row(table: Table, entry: Plain) -> Plain:
    row = {column.key: entry[column.key] for column in _fields(table)}
    for key, value in row.items():
        if isinstance(value, list):
            row[key] = ", ".join(value) or None
        elif value and key == "expires":
            row[key] = datetime.fromisoformat(value).replace(tzinfo=None)
    return row
