"""The records of ingest runs in MySQL. This needs neither Spark nor the lake's files."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Table, delete, func, select, update
from sqlalchemy.dialects.mysql import insert as upsert

from crawlwall.lake.run_tables import runs, servers, sources
from crawlwall.model.ingest import History, Position, Run
from crawlwall.model.quality import QualityResult
from crawlwall.rules.store.database import Database
from crawlwall.rules.store.store import RuleStore
from crawlwall.settings import Settings

SERVER_MEMORY = timedelta(days=1)
"""A server that has been silent for longer is taken to be gone."""

_USUAL_RUNS = 12
_EXPIRED_AT_ONCE = 200


class Withheld(NamedTuple):
    """A source that failed the gate in these batches, both included."""

    first_batch: int
    last_batch: int
    source: str


class Gated(NamedTuple):
    through: int
    """The gate has judged every batch up to this one. Later batches are not to be used yet."""
    withheld: list[Withheld]
    complete_until: datetime | None
    """Whatever Kafka held at this time is in the batches up to `through`."""


class Runs:
    def __init__(self, database: Database) -> None:
        self.database = database

    def named(self, name: str) -> list[Run]:
        """The attempts that were given this name, oldest first."""
        return self._where(runs.c.name == name)

    def get(self, run_id: str) -> Run | None:
        return next(iter(self._where(runs.c.id == run_id)), None)

    def unjudged(self) -> list[Run]:
        return self._where(runs.c.passed.is_(None))

    def unrouted(self) -> list[Run]:
        return self._where(runs.c.unrouted)

    def gated(self, after: int = 0) -> Gated:
        """What may be used of the lake. `withheld` covers the batches after the given one."""
        with self.database.connect() as connection:
            unjudged = select(func.min(runs.c.first_batch)).where(runs.c.passed.is_(None))
            waiting = connection.scalar(unjudged)
            through = waiting - 1 if waiting else self._last_batch(connection)
            failed = (
                select(runs.c.first_batch, runs.c.last_batch, sources.c.source)
                .join_from(runs, sources, runs.c.id == sources.c.run)
                .where(sources.c.withheld, runs.c.last_batch > after)
                .order_by(runs.c.first_batch, sources.c.source)
            )
            complete = select(func.max(runs.c.started_at)).where(runs.c.caught_up)
            if waiting:
                since = select(func.min(runs.c.started_at)).where(runs.c.first_batch >= waiting)
                complete = complete.where(runs.c.started_at < connection.scalar(since))
            withheld = [Withheld(*row) for row in connection.execute(failed)]
            return Gated(through, withheld, connection.scalar(complete))

    def any_before(self, time: datetime) -> bool:
        earlier = select(runs.c.id).where(runs.c.started_at < time).limit(1)
        with self.database.connect() as connection:
            return connection.scalar(earlier) is not None

    def last_batch(self) -> int:
        with self.database.connect() as connection:
            return self._last_batch(connection)

    def position(self, topic: str) -> Position | None:
        """As of the last recorded batch. The lake's own may be further on."""
        last = select(runs.c.topic, runs.c.position).order_by(runs.c.last_batch.desc()).limit(1)
        with self.database.connect() as connection:
            row = connection.execute(last).first()
        return Position(**row.position) if row and row.topic == topic else None

    def history(self, run: Run) -> History:
        before = (runs.c.started_at < run.started_at) & (runs.c.topic == run.topic)
        latest = select(runs.c.started_at, runs.c.messages).where(before)
        served = runs.join(servers, runs.c.id == servers.c.run)
        seen = select(servers.c.server, func.max(runs.c.started_at)).select_from(served)
        seen = seen.where(before, runs.c.started_at > run.started_at - SERVER_MEMORY)
        # Run by run from the latest. A join would sort every server of every run that is kept.
        of_run = select(func.max(servers.c.last_received)).where(servers.c.run == runs.c.id)
        received = of_run.scalar_subquery()
        newest = select(received).select_from(runs).where(before, received.is_not(None))
        newest = newest.order_by(runs.c.started_at.desc())
        with self.database.connect() as connection:
            usual = connection.execute(
                latest.order_by(runs.c.started_at.desc()).limit(_USUAL_RUNS + 1)
            ).all()
            return History(
                since_last_run=run.started_at - usual[0].started_at if usual else None,
                rates=[
                    later.messages / max((later.started_at - earlier.started_at).total_seconds(), 1)
                    for later, earlier in pairwise(usual)
                ],
                last_received=connection.scalar(newest.limit(1))
                or connection.scalar(select(func.min(runs.c.started_at)).where(before))
                or run.started_at,
                last_seen={
                    row[0]: row[1] for row in connection.execute(seen.group_by(servers.c.server))
                },
            )

    def record(self, run: Run) -> None:
        """Unless it is recorded as far as this already. A run that has grown is judged anew."""
        row = _row(runs, run, messages=run.messages, quality=None, passed=None)
        with self.database.connect() as connection:
            # This locks the row whether or not it is new.
            fresh = upsert(runs).values({**row, "last_batch": -1})
            connection.execute(fresh.on_duplicate_key_update(id=run.id))
            behind = (runs.c.id == run.id) & (runs.c.last_batch < (run.last_batch or 0))
            if connection.execute(update(runs).where(behind).values(row)).rowcount:
                rows = {
                    sources: [_row(sources, s, quarantined=s.quarantined) for s in run.sources],
                    servers: [_row(servers, server) for server in run.servers],
                }
                # A run's sources and servers are only ever added to.
                for table, parts in rows.items():
                    if parts:
                        adding = upsert(table).values(run=run.id)
                        changed = {name: adding.inserted[name] for name in parts[0]}
                        connection.execute(adding.on_duplicate_key_update(changed), parts)
            connection.commit()

    def judge(self, run: Run, quality: QualityResult) -> None:
        """Unless the run has grown since it was read."""
        withheld = [source.source for source in run.sources if quality.withholds(source.source)]
        verdict = {"quality": quality.model_dump(mode="json"), "passed": quality.passed}
        with self.database.connect() as connection:
            if connection.execute(update(runs).where(_unchanged(run)).values(verdict)).rowcount:
                of_run = update(sources).where(sources.c.run == run.id)
                connection.execute(of_run.values(withheld=sources.c.source.in_(withheld)))
            connection.commit()

    def routed(self, run: Run) -> None:
        with self.database.connect() as connection:
            connection.execute(update(runs).where(_unchanged(run)).values(unrouted=False))
            connection.commit()

    def expire(self, before: datetime) -> int:
        """The last batch's run stays, since batches are numbered on from it."""
        removed = 0
        with self.database.connect() as connection:
            last = func.coalesce(runs.c.last_batch, 0) == (self._last_batch(connection) or -1)
            old = select(runs.c.id).where(runs.c.started_at < before, ~last)
            while ids := connection.scalars(old.limit(_EXPIRED_AT_ONCE)).all():
                removed += connection.execute(delete(runs).where(runs.c.id.in_(ids))).rowcount
                connection.commit()
        return removed

    def _last_batch(self, connection: Connection) -> int:
        return int(connection.scalar(select(func.max(runs.c.last_batch))) or 0)

    def _where(self, condition: ColumnElement[Any]) -> list[Run]:
        def parts(table: Table, run_id: str) -> list[dict[str, Any]]:
            of_run = select(table).where(table.c.run == run_id)
            return [row._asdict() for row in connection.execute(of_run)]

        with self.database.connect() as connection:
            found = connection.execute(select(runs).where(condition).order_by(runs.c.started_at))
            return [
                Run.model_validate(
                    row._asdict()
                    | {"sources": parts(sources, row.id), "servers": parts(servers, row.id)}
                )
                for row in found.all()
            ]


@contextmanager
def open_runs(settings: Settings) -> Iterator[Runs]:
    with closing(Database.at(settings.database_url())) as database:
        RuleStore(database).prepare()
        yield Runs(database)


def _unchanged(run: Run) -> ColumnElement[bool]:
    return (runs.c.id == run.id) & runs.c.last_batch.is_not_distinct_from(run.last_batch)


def _row(table: Table, model: BaseModel, **more: Any) -> dict[str, Any]:
    return model.model_dump(include=set(table.c.keys())) | more
