"""The ledger's columns. The migrations hold their indexes, and a change here needs one."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, MetaData, String, Table, TypeDecorator
from sqlalchemy.dialects.mysql import DATETIME

metadata = MetaData()


class _Utc(TypeDecorator[datetime]):
    impl = DATETIME
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _each(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


decisions = Table(
    "ledger_decisions",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("decided_key", String, key="key"),
    Column("change_id", BigInteger, key="change"),
    Column("repeats", BigInteger),
    *_each(String, "reference", "site", "scope", "prefix", "action", "state", "origin"),
    *_each(String, "policy", "rule_set"),
    *_each(_Utc, "decided_at", "until", "window_start"),
)
evidence = Table("ledger_evidence", metadata, Column("id", BigInteger), Column("detail", String))
"""Apart, so that counting and changing many decisions reads few pages."""
spared = Table(
    "ledger_spared",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("site", String),
    Column("client_key", String, key="key"),
    Column("change_id", BigInteger, key="change"),
    *_each(_Utc, "since", "until"),
)
"""A row is a period. Those of one client on one site do not overlap."""
audit = Table(
    "ledger_audit",
    metadata,
    Column("id", BigInteger),
    Column("changed_at", _Utc),
    Column("routine", Boolean),
    *_each(String, "author", "verb", "what", "why"),
)
sites = Table(
    "ledger_sites",
    metadata,
    *_each(String, "site", "origin"),
    Column("seen_at", _Utc),
    Column("clients", BigInteger),
    Column("stopped", Double),
)
