"""Drafts to be tried on the lake's requests, and what came of each."""

import uuid
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, column, select, table

from crawlwall.model.errors import UsageError
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.drafts import Working, packed, unpacked
from crawlwall.rules.store.database import Database

KEPT = timedelta(days=7)
"""A result holds clients' addresses."""


class Asked(NamedTuple):
    id: str
    asked_at: datetime
    """In UTC, without a zone."""
    author: str
    based_on: int
    """The version that the draft is compared with."""
    digest: str
    hours: int
    result: str | None
    """As JSON."""
    failure: str | None

    @property
    def since(self) -> datetime:
        return self.asked_at.replace(tzinfo=UTC) - timedelta(hours=self.hours)


_tests = table("rule_backtests", *map(column, (*Asked._fields, "content")))
t = _tests.c


class Backtests:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ask(self, author: str, draft: Working, hours: int) -> str:
        """The rules are frozen, so that the draft can be edited meanwhile. Gives the new id."""
        now = datetime.now(UTC).replace(tzinfo=None)
        asked = Asked(
            uuid.uuid4().hex, now, author, draft.based_on, draft.rules.digest, hours, None, None
        )
        with self._database.connect() as connection:
            connection.execute(_tests.insert(), asked._asdict() | {"content": packed(draft.rules)})
            connection.commit()
        return asked.id

    def get(self, name: str) -> Asked:
        if found := self._where(t.id == name, 1):
            return found[0]
        raise UsageError(
            f"There is no such backtest. The console starts one, and keeps it {KEPT.days} days."
        )

    def of(self, author: str, most: int) -> list[Asked]:
        """Newest first."""
        return self._where(t.author == author, most)

    def rules(self, asked: Asked) -> RuleSet:
        with self._database.connect() as connection:
            return unpacked(connection.execute(select(t.content).where(t.id == asked.id)).one()[0])

    def finish(self, name: str, *, result: str | None = None, failure: str | None = None) -> None:
        with self._database.connect() as connection:
            ended = _tests.update().values(result=result, failure=failure and failure[:5000])
            connection.execute(ended.where(t.id == name))
            connection.commit()

    def expire(self) -> None:
        oldest = datetime.now(UTC).replace(tzinfo=None) - KEPT
        with self._database.connect() as connection:
            connection.execute(_tests.delete().where(t.asked_at < oldest))
            connection.commit()

    def _where(self, condition: ColumnElement[bool], most: int) -> list[Asked]:
        query = select(*(t[name] for name in Asked._fields)).where(condition)
        with self._database.connect() as connection:
            found = connection.execute(query.order_by(t.asked_at.desc()).limit(most))
            return [Asked(*row) for row in found]
