"""The breaker: it holds back automatic decisions that would stop too many of a site's clients.

It is tripped on a site for as long as a held decision there is active.
"""

import math
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.mysql import insert

from crawlwall.decisions.rows import Selection, chunks, d, using
from crawlwall.decisions.store import LedgerStore, Transaction, moment
from crawlwall.decisions.tables import sites
from crawlwall.model.decisions import State
from crawlwall.model.findings import Finding
from crawlwall.model.policies import Scope
from crawlwall.model.text import counted
from crawlwall.settings import Settings

MEMORY = timedelta(minutes=15)
"""The count of stopped clients fades, so that at a steady rate it is the count of this long."""
HELD = Selection(states=[State.HELD])
CLIENTS_IN_A_NETWORK = 10
"""When a finding does not say."""

_SIGNS_OF_A_SWARM = {("surge", "above"), ("requests_per_100_clients", "below")}


class Trip(NamedTuple):
    site: str
    held: int

    def __str__(self) -> str:
        return (
            f"The breaker holds back {counted(self.held, 'decision')} on {self.site}, which would "
            "stop an implausible share of its clients. See `crawlwall breaker`."
        )


def trips(ledger: LedgerStore) -> list[Trip]:
    """Empty when all is well."""
    with ledger.reading() as connection:
        return tripped(connection, moment())


def tripped(connection: Connection, now: datetime) -> list[Trip]:
    query = select(d.site, func.count()).where(HELD.at(now)).group_by(d.site)
    return [Trip(*row) for row in connection.execute(using(query, "by_state"))]


def clients_of(finding: Finding) -> int:
    """What a decision on this finding counts as.

    A swarm is one crawler, however many addresses it has. Those in its group who behaved like
    people are spared, but as many of their kind will come after them. A group that was found
    without any sign of a swarm is taken for people.
    """
    if finding.scope is Scope.CLIENT:
        return 1
    signs = _SIGNS_OF_A_SWARM & {(hit.indicator, hit.comparison) for hit in finding.evidence}
    if finding.scope is Scope.GROUP and signs:
        return 1 + len(finding.spared)
    return finding.clients or CLIENTS_IN_A_NETWORK


def most_stopped(clients: int, settings: Settings) -> int:
    return max(settings.breaker_floor, int(clients * settings.breaker_share))


def recent_clients(connection: Connection) -> dict[str, int]:
    """Every site that a job has seen."""
    query = select(sites.c.site, func.max(sites.c.clients)).group_by(sites.c.site)
    return dict(connection.execute(query).all())


def count_in(
    transaction: Transaction,
    origin: str,
    clients: Mapping[str, int],
    stopping: Mapping[str, int],
    settings: Settings,
) -> dict[str, str]:
    """Note what a job saw and is about to stop. Gives the sites where that is too many, and why.

    Each job has a count of its own, since what is recent depends on its windows.
    """
    connection, now = transaction.connection, transaction.now
    excess = {}
    for names in chunks({*clients, *stopping}):
        query = select(sites).where(sites.c.origin == origin, sites.c.site.in_(names))
        known = {row.site: row for row in connection.execute(query)}
        rows = []
        for site in names:
            seen, stopped = clients.get(site, 0), 0.0
            if row := known.get(site):
                seen = clients.get(site, row.clients)
                stopped = row.stopped * math.exp(min((row.seen_at - now) / MEMORY, 0))
            wanted = stopped + stopping.get(site, 0)
            if stopping.get(site) and wanted > most_stopped(seen, settings):
                excess[site] = f"{wanted:,.0f} of {counted(seen, 'recent client')} on {site}"
            else:
                stopped = wanted
            rows.append({"site": site, "clients": seen, "stopped": stopped, "seen_at": now})
        upsert = insert(sites)
        fresh = {name: upsert.inserted[name] for name in ("clients", "stopped", "seen_at")}
        connection.execute(
            upsert.on_duplicate_key_update(fresh), [row | {"origin": origin} for row in rows]
        )
    return excess


def start_afresh(transaction: Transaction, names: Collection[str]) -> None:
    """A person has judged the decisions so far, so they count no more."""
    transaction.connection.execute(sites.update().where(sites.c.site.in_(names)).values(stopped=0))
