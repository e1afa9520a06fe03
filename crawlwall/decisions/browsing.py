"""A site's decisions a page at a time, in a time that does not grow with the ledger."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select, true

from crawlwall.decisions import rows
from crawlwall.decisions.breaker import most_stopped, recent_clients
from crawlwall.decisions.rows import Condition, Selection, d
from crawlwall.decisions.sites import is_site, known_sites
from crawlwall.decisions.store import LedgerStore, moment
from crawlwall.decisions.switching import Preview, preview
from crawlwall.decisions.tables import audit
from crawlwall.model.decisions import EVERY_SITE, Change, Decision, State

MOST_COUNTED = 50_000
_MOST_PREVIEWED = 3000


class Leaf(NamedTuple):
    decisions: list[Decision]
    """Newest first."""
    older: int | None
    """What to give as `after` for the next page, if there is one."""


def busiest_sites(ledger: LedgerStore, most: int) -> list[str]:
    with ledger.reading() as connection:
        clients = recent_clients(connection)
        known = known_sites(connection, ledger.in_force(connection).rules)
    # A visitor chooses the host in a plain log, and some cannot be asked for by name.
    nameable = (site for site in known if is_site(site) and site.isprintable())
    return sorted(nameable, key=lambda site: (-clients.get(site, 0), site))[:most]


def active_counts(ledger: LedgerStore, site: str) -> dict[State, int]:
    """With those for every site. Counting stops at `MOST_COUNTED`."""
    selection, now = Selection(sites=_with_every(site)), moment()
    with ledger.reading() as connection:
        return {
            state: _count(connection, replace(selection, states=[state]).at(now))
            for state in selection.states
        }


def leaf(
    ledger: LedgerStore, site: str, states: Sequence[State], size: int, after: int | None = None
) -> Leaf:
    """The active decisions in these states or, without states, all that the ledger has kept."""
    now = moment()
    found: list[tuple[datetime, int]] = []
    with ledger.reading() as connection:
        onward: Condition = true()
        if after is not None:
            time = connection.scalar(select(d.decided_at).where(d.id == after))
            onward = (
                (d.decided_at <= time) & ((d.decided_at < time) | (d.id < after))
                if time
                else ~onward
            )
        for name in _with_every(site):
            wheres = [Selection([state], [name]).at(now) for state in states]
            for where in wheres or [d.site == name]:
                # A few are found by their state and sorted. Of many, the newest are soon met.
                few = states and _count(connection, where) < MOST_COUNTED
                query = select(d.decided_at, d.id).where(where, onward).limit(size + 1)
                query = query.order_by(d.decided_at.desc(), d.id.desc())
                query = rows.using(query, "by_site_state" if few else "by_site")
                found += map(tuple, connection.execute(query))
        ids = [number for _, number in sorted(found, reverse=True)]
        return Leaf(rows.load(connection, ids[:size]), ids[size - 1] if ids[size:] else None)


def glance(ledger: LedgerStore, selection: Selection) -> tuple[Preview, bool]:
    """Who would be stopped at once, and whether that is exact.

    Of very many decisions it counts all, also those that a switch would pass over.
    """
    with ledger.reading() as connection:
        waiting, clients = selection.at(moment()), recent_clients(connection)
        counts = {
            site: count
            for site in selection.sites
            if (count := _count(connection, waiting & (d.site == site)))
        }
    if sum(counts.values()) <= _MOST_PREVIEWED:
        return preview(ledger, selection), True
    limits = {site: most_stopped(clients.get(site, 0), ledger.settings) for site in counts}
    implausible = any(n > limits[site] or n == MOST_COUNTED for site, n in counts.items())
    return Preview(selection, counts, clients, implausible, []), False


def last_changes(ledger: LedgerStore, decisions: Sequence[Decision]) -> dict[int, Change]:
    """By a decision's `change`: the entry of the audit trail, unless that is routine."""
    query = select(audit).where(audit.c.id.in_([each.change for each in decisions]))
    with ledger.reading() as connection:
        found = connection.execute(query.where(~audit.c.routine)).mappings()
        return {row["id"]: Change(**row) for row in found}


def _with_every(site: str) -> list[str]:
    return list(dict.fromkeys([site, EVERY_SITE]))


def _count(connection: Connection, where: Condition) -> int:
    some = rows.using(select(d.id).where(where), "by_site_state").limit(MOST_COUNTED)
    return connection.scalar(select(func.count()).select_from(some.subquery())) or 0
