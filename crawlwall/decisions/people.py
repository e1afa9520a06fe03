"""Observed decisions on clients that logged in or paid: whom enforcing would cost most."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, column, func, select, table
from sqlalchemy.dialects.mysql import insert

from crawlwall.decisions import rows
from crawlwall.decisions.rows import Selection, d
from crawlwall.decisions.store import LedgerStore
from crawlwall.decisions.tables import decisions
from crawlwall.model.decisions import Decision, State

MOST_WATCHED = 100_000

_people = table("ledger_people", *map(column, ("id", "site", "decided_at", "logged_in", "paid")))
p = _people.c


class Watched(NamedTuple):
    id: int
    site: str
    key: str
    decided_at: datetime


class People(NamedTuple):
    decision: Decision
    logged_in: int
    paid: int
    """Both count clients, of which a network or a group has many."""


def watched(connection: Connection, since: datetime) -> list[Watched]:
    """The observed decisions that were active at some time since."""
    query = select(d.id, d.site, d.key, d.decided_at).where(Selection([State.OBSERVED]).at(since))
    query = query.order_by(d.until.desc()).limit(MOST_WATCHED)
    return [Watched(*row) for row in connection.execute(rows.using(query, "by_state"))]


def note(connection: Connection, found: Sequence[tuple[Watched, int, int]]) -> None:
    """Each with its clients that logged in, and that paid. The highest counts so far are kept."""
    adding = insert(_people)
    highest = {name: func.greatest(p[name], adding.inserted[name]) for name in People._fields[1:]}
    for chunk in rows.chunks(found):
        entries = [
            dict(
                zip(p.keys(), (each.id, each.site, _stored(each.decided_at), *counts), strict=True)
            )
            for each, *counts in chunk
        ]
        connection.execute(adding.on_duplicate_key_update(highest), entries)


def customers(ledger: LedgerStore, site: str, since: datetime, most: int) -> list[People]:
    """Among the decisions made since that are still only observed. Those who paid come first."""
    query = (
        select(p.id, p.logged_in, p.paid)
        .join_from(_people, decisions, d.id == p.id)
        .where(p.site == site, p.decided_at >= _stored(since), d.state == State.OBSERVED.value)
        .order_by(p.paid.desc(), p.logged_in.desc(), p.decided_at.desc())
    )
    with ledger.reading() as connection:
        found = connection.execute(query.prefix_with("STRAIGHT_JOIN").limit(most)).all()
        made = rows.load(connection, [row.id for row in found])
    return [People(each, row.logged_in, row.paid) for each, row in zip(made, found, strict=True)]


def _stored(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(tzinfo=None)
