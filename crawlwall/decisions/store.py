"""The ledger's connections, and the transaction in which every change is made."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

from redis import Redis
from sqlalchemy import Connection, func, select

from crawlwall.decisions.protection import Protection
from crawlwall.decisions.redis_copy import RedisCopy
from crawlwall.decisions.rows import Condition
from crawlwall.decisions.tables import audit, decisions
from crawlwall.model.decisions import State
from crawlwall.model.durations import epoch_ms, from_epoch_ms
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.redis_client import redis_at
from crawlwall.rules.store import versions
from crawlwall.rules.store.database import Database, OutageError
from crawlwall.rules.store.editor import signed
from crawlwall.rules.store.store import RuleStore
from crawlwall.settings import Settings

_WAIT_SECONDS = 10
_REST = 10
"""A failed Redis is left alone this many times as long as it took to fail."""
_MAX_WHAT = 2000
_STEP = 100_000

log = logging.getLogger(__name__)


def moment(now: datetime | None = None) -> datetime:
    """To the millisecond, as MySQL and Redis keep it."""
    return from_epoch_ms(epoch_ms(now or datetime.now(UTC)))


@dataclass(frozen=True)
class InForce:
    """The rule store's current version."""

    version: versions.Version
    rules: RuleSet
    trusted_proxies: tuple[str, ...]

    @cached_property
    def protection(self) -> Protection:
        return Protection(self.rules, self.trusted_proxies)


class Transaction:
    """Writers take turns, so changes are numbered in the order of their commits."""

    def __init__(self, connection: Connection, author: str, why: str, now: datetime) -> None:
        self.connection, self.author, self.why, self.now = connection, author, why, now
        self.changed = False

    @cached_property
    def change(self) -> int:
        """From the clock, so that a ledger restored from a backup uses no number again."""
        last = self.connection.scalar(select(func.max(audit.c.id))) or 0
        return max(last + 1, time.time_ns() // 1000)

    def update(self, where: Condition, **values: object) -> int:
        """In steps that each end within the connection's timeout."""
        changing = decisions.update().where(where, decisions.c.change != self.change)
        step = changing.values(change=self.change, **values).with_dialect_options(mysql_limit=_STEP)
        total = count = self.connection.execute(step).rowcount
        while count == _STEP:
            total += (count := self.connection.execute(step).rowcount)
        return total

    def lift(self, where: Condition) -> int:
        return self.update(where, state=State.LIFTED.value, until=self.now)

    def audit(self, verb: str, what: str, *, routine: bool = False) -> None:
        """Once in each transaction that changes anything."""
        entry = {"id": self.change, "changed_at": self.now, "author": self.author, "why": self.why}
        told = {"verb": verb, "what": what[:_MAX_WHAT], "routine": routine}
        self.connection.execute(audit.insert(), entry | told)
        self.changed = True


class LedgerStore:
    def __init__(self, database: Database, redis: Redis, settings: Settings) -> None:
        self.redis, self.settings = redis, settings
        self.rule_store = RuleStore(database)
        self.copy = RedisCopy(database, redis)
        self._database = database
        self._in_force: InForce | None = None
        self._resting_until = 0.0

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Connects only when it is used."""
        database = Database.at(settings.database_url())
        return cls(database, redis_at(settings.redis_address()), settings)

    def close(self) -> None:
        self._database.close()
        self.redis.close()

    def in_force(self, connection: Connection) -> InForce:
        version, held = versions.current(connection), self._in_force
        if held is None or held.version != version:
            rules = versions.load(connection, version)
            held = self._in_force = InForce(version, rules, self.settings.trusted_proxies)
        return held

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Every query sees the same instant."""
        self.rule_store.prepare()
        with self._database.connect() as connection:
            yield connection

    @contextmanager
    def writing(
        self, author: str, why: str = "", now: datetime | None = None
    ) -> Iterator[Transaction]:
        """Commits, and then updates Redis if it can. `crawlwall sync` does when it cannot."""
        author, why = signed(author, why)
        self.rule_store.prepare()
        with self._database.exclusively(_WAIT_SECONDS, "decisions") as connection:
            transaction = Transaction(connection, author, why, moment(now))
            yield transaction
            connection.commit()
        started = time.monotonic()
        if transaction.changed and started >= self._resting_until:
            try:
                self.copy.update()
            except OutageError as error:
                self._resting_until = started + _REST * (time.monotonic() - started)
                log.info("The change is stored, and will reach Redis later: %s", error)
