"""Spared clients: they behaved like people, so no decision on a group applies to them."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.mysql import insert

from crawlwall.decisions.choice import SPARED_MS
from crawlwall.decisions.rows import chunks
from crawlwall.decisions.store import LedgerStore, Transaction
from crawlwall.decisions.tables import spared
from crawlwall.model.spans import is_address
from crawlwall.model.text import counted

SPARED_FOR = timedelta(milliseconds=SPARED_MS)
MOST_SPARED = 100_000
"""On a site at a time. Any others are challenged, which costs a person a second."""

_WORTH_RENEWING = timedelta(hours=1)
_AT_ONCE = 5_000

Sightings = Mapping[tuple[str, str], datetime]
"""By site and client key, when the client behaved like a person."""

s = spared.c


def spare(ledger: LedgerStore, sightings: Sightings, author: str) -> int:
    """Gives how many are newly spared, or for longer."""
    total = 0
    # In turns, so that the live job need not wait for all of them.
    for some in chunks(sorted(sightings, key=sightings.__getitem__, reverse=True), _AT_ONCE):
        with ledger.writing(author) as transaction:
            if written := write(transaction, {key: sightings[key] for key in some}):
                transaction.audit("spare", counted(written, "client"), routine=True)
        total += written
    return total


def write(transaction: Transaction, sightings: Sightings) -> int:
    """If it gives more than 0, the transaction needs its entry in the audit trail."""
    now = transaction.now
    ends: defaultdict[str, dict[str, datetime]] = defaultdict(dict)
    for (site, key), seen in sightings.items():
        if is_address(key) and seen + SPARED_FOR > now:
            ends[site][key] = min(seen, now) + SPARED_FOR
    return sum(_write_site(transaction, site, until) for site, until in ends.items())


def periods_of(connection: Connection, key: str, now: datetime) -> dict[str, datetime]:
    """Until when a client is spared, on each site where it is."""
    query = select(s.site, s.until).where(s.key == key, s.until > now)
    return dict(connection.execute(query).all())


def count(connection: Connection, now: datetime) -> dict[str, int]:
    """By site."""
    query = select(s.site, func.count()).where(s.until > now).group_by(s.site)
    return dict(connection.execute(query).all())


def _write_site(transaction: Transaction, site: str, ends: dict[str, datetime]) -> int:
    connection, now = transaction.connection, transaction.now
    active = select(s.key, s.id, s.until).where(s.site == site, s.until > now)
    known = {
        key: (number, until)
        for keys in chunks(ends)
        for key, number, until in connection.execute(active.where(s.key.in_(keys)))
    }
    new = sorted(ends.keys() - known.keys(), key=ends.__getitem__, reverse=True)
    room = max(MOST_SPARED - count(connection, now).get(site, 0), 0) if new else 0
    ids: dict[str, int | None] = dict.fromkeys(new[:room])
    ids |= {key: n for key, (n, until) in known.items() if ends[key] - until > _WORTH_RENEWING}
    upsert = insert(spared)
    renewed = {name: upsert.inserted[name] for name in ("until", "change")}
    for keys in chunks(ids):
        shared = {"site": site, "since": now, "change": transaction.change}
        rows = [{"id": ids[key], "key": key, "until": ends[key], **shared} for key in keys]
        connection.execute(upsert.on_duplicate_key_update(renewed), rows)
    return len(ids)
