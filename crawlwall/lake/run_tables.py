"""The tables that record ingest runs, as they are today. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, Boolean, Column, MetaData, Table, TypeDecorator
from sqlalchemy.dialects.mysql import DATETIME

_metadata = MetaData()


class _Utc(TypeDecorator[datetime]):
    impl = DATETIME
    cache_ok = True

    def process_bind_param(self, value: datetime | None, _: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, _: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _table(name: str, plain: str, **typed: Any) -> Table:
    """Only the columns whose values need converting have a type here."""
    columns = (Column(name, kind) for name, kind in typed.items())
    return Table(name, _metadata, *map(Column, plain.split()), *columns)


runs = _table(
    "ingest_runs",
    "id name topic first_batch last_batch rule_set messages",
    started_at=_Utc,
    **dict.fromkeys(("caught_up", "unrouted", "passed"), Boolean),
    **dict.fromkeys(("position", "incidents", "quality"), JSON(none_as_null=True)),
)
sources = _table(
    "ingest_sources",
    "run source format lines kept filtered duplicates skipped quarantined incomplete future "
    "ancient sampled unmasked",
    withheld=Boolean,
    rejects=JSON,
    first=_Utc,
    last=_Utc,
)
servers = _table(
    "ingest_servers",
    "run server requests peak_connections least_delay delay_sum delay_squares",
    first_received=_Utc,
    last_received=_Utc,
)
