"""The record of erasures in MySQL, and the lock that keeps one apart from the lake's writers."""

import json
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Json
from sqlalchemy import Connection, column, func, select, table, text
from sqlalchemy.exc import OperationalError

from crawlwall.model.durations import from_epoch_ms
from crawlwall.rules.store.database import BusyError, Database

PATIENCE_SECONDS = 1800

Tombstones = Mapping[str, int]
"""For the digest of each erased name: until when its traffic is left out, in microseconds."""

_LOCK_TIMEOUT = 1205


class Erasure(BaseModel):
    id: int
    kind: str
    author: str
    why: str
    until_us: int
    finished: bool
    removed: Json[dict[str, int]]

    @property
    def at(self) -> datetime:
        return from_epoch_ms(self.until_us // 1000)


_erasures = table("erasures", *map(column, Erasure.model_fields))
_tombstones = table("erasure_tombstones", column("digest"), column("erasure"))
_lock = table("erasure_lock", column("id"))
e, t = _erasures.c, _tombstones.c


class Hold:
    """On the lake. MySQL ends that of a process that dies."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def confirm(self) -> None:
        """Before a step that cannot be undone: it fails if the hold went with its connection."""
        self._connection.execute(text("DO 0"))


@contextmanager
def holding(database: Database, *, alone: bool = False) -> Iterator[Hold]:
    """Writers hold the lake together, and an erasure holds it alone.

    So no writer works with older tombstones than the last erasure's, and an erasure can take any
    file that no commit names for a leftover.
    """
    deadline = time.monotonic() + PATIENCE_SECONDS
    with database.connect() as connection:
        connection.execute(text("SET wait_timeout = 86400"))
        while not _locked(connection, alone):
            if time.monotonic() > deadline:
                other = "another job is writing to the lake" if alone else "an erasure is running"
                raise BusyError(f"{other}; try again")
        try:
            yield Hold(connection)
        finally:
            connection.invalidate()


def _locked(connection: Connection, alone: bool) -> bool:
    try:
        connection.execute(select(_lock).with_for_update(read=not alone))
    except OperationalError as error:
        if not error.orig or error.orig.args[0] != _LOCK_TIMEOUT:
            raise
        return False
    return True


def tombstones(database: Database, since_us: int = 0) -> Tombstones:
    query = select(t.digest, func.max(e.until_us)).join_from(
        _tombstones, _erasures, t.erasure == e.id
    )
    with database.connect() as connection:
        return dict(connection.execute(query.where(e.until_us > since_us).group_by(t.digest)).all())


def history(database: Database) -> list[Erasure]:
    with database.connect() as connection:
        rows = connection.execute(select(_erasures).order_by(e.id)).mappings()
        return [Erasure(**row) for row in rows]


def begin(
    database: Database, digests: Collection[str], kind: str, author: str, why: str
) -> Erasure:
    """Sets the tombstones. An unfinished erasure with the same ones is taken up again."""
    until = time.time_ns() // 1000
    theirs = select(t.erasure).where(t.digest.in_(digests))
    unfinished = select(e.id).where(e.id.in_(theirs), e.kind == kind, e.finished == 0)
    with database.connect() as connection:
        if number := connection.scalar(unfinished):
            connection.execute(_erasures.update().where(e.id == number).values(until_us=until))
        else:
            entry = {"kind": kind, "author": author, "why": why, "until_us": until}
            adding = _erasures.insert().values(**entry, finished=False, removed="{}")
            number = connection.execute(adding).lastrowid
        stones = [{"digest": digest, "erasure": number} for digest in digests]
        connection.execute(_tombstones.insert().prefix_with("IGNORE"), stones)
        row = connection.execute(select(_erasures).where(e.id == number)).mappings().one()
        connection.commit()
    return Erasure(**row)


def note(database: Database, erasure: Erasure, found: Mapping[str, int]) -> None:
    """Before they are removed. A later attempt finds no more than the first did, but for traffic
    that came meanwhile, so each place keeps its highest count."""
    for place, count in found.items():
        erasure.removed[place] = max(count, erasure.removed.get(place, 0))
    _change(database, erasure, removed=json.dumps(erasure.removed))


def finish(database: Database, erasure: Erasure) -> None:
    _change(database, erasure, finished=True)


def _change(database: Database, erasure: Erasure, **values: Any) -> None:
    with database.connect() as connection:
        connection.execute(_erasures.update().where(e.id == erasure.id).values(**values))
        connection.commit()
