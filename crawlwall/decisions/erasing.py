"""Removing a person from the ledger. Each step may be repeated."""

from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime

from sqlalchemy import Connection, func, or_, select

from crawlwall.decisions.redis_copy import CHANGES, EPOCH
from crawlwall.decisions.rows import Selection, chunks, d
from crawlwall.decisions.store import LedgerStore, moment
from crawlwall.decisions.tables import audit, decisions, evidence, spared
from crawlwall.model.decisions import Grounds
from crawlwall.model.findings import Sample
from crawlwall.model.policies import Scope
from crawlwall.rules.redis_client import asking
from crawlwall.rules.store.database import BusyError

_DROP_CHANGES = """
    for _, change in ipairs(redis.call('XRANGE', KEYS[1], '-', '+')) do
        for _, key in ipairs(ARGV) do
            if string.match(change[2][2], '[^ ]*$') == key then
                return redis.call('DEL', KEYS[1], KEYS[2])
            end
        end
    end
"""


def held_on(ledger: LedgerStore, keys: Collection[str]) -> tuple[int, int, int]:
    """How many decisions on these keys, how many of them active, and how many spared periods."""
    theirs = d.key.in_(keys)
    counts = (
        select(func.count()).where(theirs),
        select(func.count()).where(theirs, Selection().at(moment())),
        select(func.count()).where(spared.c.key.in_(keys)),
    )
    with ledger.reading() as connection:
        made, active, periods = (connection.scalar(query) or 0 for query in counts)
    return made, active, periods


def erase_keys(ledger: LedgerStore, keys: Collection[str], author: str, what: str) -> None:
    """The rows go only once Redis has learned from them that they have ended."""
    theirs, spared_too = d.key.in_(keys), spared.c.key.in_(keys)
    with ledger.writing(author) as transaction:
        now = transaction.now
        ending = spared.update().where(spared_too, spared.c.until > now)
        ended = transaction.connection.execute(ending.values(until=now, change=transaction.change))
        if transaction.lift(theirs & Selection().at(now)) or ended.rowcount:
            transaction.audit("erase", what)
    if not any(held_on(ledger, keys)):
        return
    if not ledger.copy.update(thorough=True):
        raise BusyError("Redis is being rebuilt; try again")
    with ledger.writing(author) as transaction:
        connection, now = transaction.connection, transaction.now
        # What is active by now was decided just now, and is in Redis.
        connection.execute(decisions.delete().where(theirs, ~Selection().at(now)))
        connection.execute(spared.delete().where(spared_too, spared.c.until <= now))


def erase_changes(ledger: LedgerStore, keys: Collection[str]) -> None:
    """Redis's list of changes can have no gap, so it starts anew, and nginx loads all again."""
    if not keys:
        return
    with asking(ledger.redis) as redis:
        if redis.eval(_DROP_CHANGES, 2, CHANGES, EPOCH, *keys):
            ledger.copy.update(thorough=True)


def samples(
    ledger: LedgerStore, keys: Collection[str], since: datetime
) -> Iterator[tuple[int, Sample]]:
    """Of the decisions on these clients, and on any network or group, with each one's id."""
    with ledger.reading() as connection:
        later = select(d.id).where(d.decided_at >= since)
        ids = set(connection.scalars(later.where(d.scope != Scope.CLIENT.value)))
        for some in chunks(keys):
            ids.update(connection.scalars(later.where(d.key.in_(some))))
        for number, grounds in _grounds(connection, ids):
            yield from ((number, sample) for sample in grounds.samples)


def samples_with(ledger: LedgerStore, tokens: Collection[str]) -> Iterator[tuple[int, Sample]]:
    """Evidence outlasts requests, so these may be all that is left of some."""
    if not tokens:
        return
    holds = or_(*(func.instr(evidence.c.detail, token) > 0 for token in tokens))
    with ledger.reading() as connection:
        ids = connection.scalars(select(evidence.c.id).where(holds)).all()
        for number, grounds in _grounds(connection, ids):
            for sample in grounds.samples:
                if any(token in sample.model_dump_json() for token in tokens):
                    yield number, sample


def erase_samples(
    ledger: LedgerStore, doomed: Mapping[int, Collection[Sample]], author: str
) -> None:
    for ids in chunks(doomed):
        with ledger.writing(author) as transaction:
            for number, grounds in list(_grounds(transaction.connection, ids)):
                left = tuple(each for each in grounds.samples if each not in doomed[number])
                _store(transaction.connection, number, grounds.model_copy(update={"samples": left}))


def erase_mentions(
    ledger: LedgerStore, unnamed: Callable[[str], str], author: str, *, dry_run: bool
) -> int:
    """In the audit trail, whose entries stay. Gives how many have one."""
    by_people = select(audit.c.id, audit.c.what, audit.c.why).where(~audit.c.routine)
    with ledger.reading() as connection:
        entries = connection.execute(by_people).all()
    changed = {
        number: {"what": unnamed(what), "why": unnamed(why)}
        for number, what, why in entries
        if (unnamed(what), unnamed(why)) != (what, why)
    }
    if changed and not dry_run:
        with ledger.writing(author) as transaction:
            for number, texts in changed.items():
                transaction.connection.execute(audit.update().where(audit.c.id == number), texts)
    return len(changed)


def _grounds(connection: Connection, ids: Collection[int]) -> Iterator[tuple[int, Grounds]]:
    for some in chunks(ids):
        for number, detail in connection.execute(select(evidence).where(evidence.c.id.in_(some))):
            yield number, Grounds.model_validate_json(detail)


def _store(connection: Connection, number: int, grounds: Grounds) -> None:
    detail = grounds.model_dump_json(exclude_none=True)
    connection.execute(evidence.update().where(evidence.c.id == number).values(detail=detail))
