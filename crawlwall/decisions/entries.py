"""The ledger's rows as Redis's entries, a page at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Select,
    Table,
    func,
    literal_column,
    select,
    text,
)
from sqlalchemy.sql import case

from crawlwall.decisions.rows import Condition, Selection, after, d
from crawlwall.decisions.tables import decisions, spared
from crawlwall.model.decisions import State

PAGE = 10_000
"""Redis answers nobody else for the 30 ms that a page takes."""
LAST_ID = 2**62

_ENFORCED = Selection(states=[State.ENFORCED])
_UNTIL_MS = literal_column("TIMESTAMPDIFF(MICROSECOND, '1970-01-01', until) DIV 1000", BigInteger)


class Place(NamedTuple):
    """In the order of changes."""

    change: int
    id: int


@dataclass(frozen=True)
class Source:
    """A table whose rows are entries."""

    table: Table
    by_end: str
    """Its index by `until`."""
    shift: int
    """Added to its ids, to give both tables' rows one order."""
    scope: Any
    action: Any
    reference: Any
    in_force: Callable[[], Condition]

    def beyond(self, place: Place) -> Condition:
        return after(self.table.c.change, place.change, place.id - self.shift)

    def newest(self, connection: Connection) -> Place | None:
        change, number = self.table.c.change, self.table.c.id
        last = select(change, number + self.shift).order_by(change.desc(), number.desc()).limit(1)
        row = connection.execute(last).first()
        return Place(*row) if row else None

    def page_end(self, connection: Connection, where: Condition, order: Column[Any]) -> Any:
        """The last row of a full page."""
        number = self.table.c.id
        query = select(order, number).where(where).order_by(order, number).offset(PAGE - 1).limit(1)
        return connection.execute(self._by(order, query)).first()

    def lines(self, connection: Connection, where: Condition, order: Column[Any]) -> str:
        """Joined by MySQL and split by Redis: Python would take longer than both together."""
        columns, action = self.table.c, case((self.in_force(), self.action), else_="-")
        parts = (columns.site, self.scope, columns.key, action, _UNTIL_MS, self.reference)
        connection.execute(text("SET group_concat_max_len = 32000000"))
        query = select(func.aggregate_strings(func.concat_ws(" ", *parts), "\n")).where(where)
        return connection.scalar(self._by(order, query)) or ""

    def pages_in_force(self, connection: Connection) -> Iterator[str]:
        until = self.table.c.until
        left = in_force = self.in_force()
        while end := self.page_end(connection, left, until):
            beyond = after(until, *end)
            yield self.lines(connection, left & ~beyond, until)
            left = in_force & beyond
        yield self.lines(connection, left, until)

    def _by[Query: Select[*tuple[Any, ...]]](self, order: Column[Any], query: Query) -> Query:
        index = self.by_end if order is self.table.c.until else "by_change"
        return query.with_hint(self.table, f"FORCE INDEX ({index})")


def _enforced_now() -> Condition:
    return _ENFORCED.at(datetime.now(UTC))


def _spared_now() -> Condition:
    return spared.c.until > datetime.now(UTC)


# nginx must know who is spared before it knows the decision, so those come first in a change.
SOURCES = (
    Source(spared, "by_end", -LAST_ID, "spared", "spare", spared.c.id, _spared_now),
    Source(decisions, "by_state", 0, d.scope, d.action, d.reference, _enforced_now),
)
