"""The published versions, and the last failure to publish one."""

import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum, auto

from sqlalchemy import Connection, func, literal_column, select

from crawlwall.model.durations import format_instant
from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.frozen import freeze, thaw
from crawlwall.rules.store import tables

PIECE_BYTES = 2**20
"""Escaped, still far below the default packet limits: 16 MiB in MariaDB and 64 MiB in MySQL."""


class Route(StrEnum):
    """How a version came about."""

    SEED = auto()
    IMPORT = auto()
    TABLES = auto()
    ROLLBACK = auto()
    ALLOW = auto()
    CONSOLE = auto()
    RANGES = auto()
    """A refresh of the search engines' ranges."""


@dataclass(frozen=True)
class Version:
    number: int
    published_at: datetime
    author: str
    route: str
    note: str

    @property
    def stamp(self) -> str:
        return f"v{self.number}"

    def __str__(self) -> str:
        note = f": {self.note}" if self.note else ""
        when = format_instant(self.published_at)
        return f"{self.stamp}  {when}  {self.route} by {self.author}{note}"


def newest(connection: Connection, limit: int, up_to: int | None = None) -> list[Version]:
    number = tables.versions.c.number
    query = select(tables.versions).order_by(number.desc()).limit(limit)
    rows = connection.execute(query if up_to is None else query.where(number <= up_to))
    return [Version(n, time.replace(tzinfo=UTC), *rest) for n, time, *rest in rows]


def current(connection: Connection) -> Version:
    if found := newest(connection, 1):
        return found[0]
    raise CrawlwallError("the rule store holds no version; run `crawlwall up`")


def last_edit(connection: Connection) -> int:
    """The number of the newest version that is no mere refresh of ranges."""
    columns = tables.versions.c
    query = select(func.max(columns.number)).where(columns.route != Route.RANGES.value)
    return connection.scalar(query) or 1


def rolled_back(connection: Connection, after: int) -> list[int]:
    """The later versions that a rollback replaced, oldest first."""
    columns = tables.versions.c
    query = select(columns.number).where(columns.route == Route.ROLLBACK.value)
    found = connection.scalars(query.where(columns.number > after + 1).order_by(columns.number))
    return [number - 1 for number in found]


def find(connection: Connection, number: int) -> Version:
    found = newest(connection, 1, number)
    if not found or found[0].number != number:
        raise UsageError(f"there is no version v{number}; the last is {current(connection).stamp}")
    return found[0]


def load(connection: Connection, version: Version) -> RuleSet:
    columns = tables.contents.c
    query = select(columns.content).where(columns.number == version.number).order_by(columns.piece)
    try:
        return thaw(zlib.decompress(b"".join(connection.scalars(query))))
    except zlib.error, ValueError, LookupError:
        raise CrawlwallError(
            f"version {version.stamp} is damaged, or a newer Crawlwall wrote it"
        ) from None


def add(connection: Connection, rules: RuleSet, author: str, route: Route, note: str) -> Version:
    number = 1 + sum(version.number for version in newest(connection, 1))
    now = literal_column("UTC_TIMESTAMP(6)", tables.versions.c.published_at.type)
    connection.execute(
        tables.versions.insert().values(
            number=number, published_at=now, author=author, route=route.value, note=note
        )
    )
    packed = zlib.compress(freeze(rules).encode(), level=3)
    for piece, start in enumerate(range(0, len(packed), PIECE_BYTES)):
        content = packed[start : start + PIECE_BYTES]
        connection.execute(
            tables.contents.insert().values(number=number, piece=piece, content=content)
        )
    return current(connection)


def failure(connection: Connection) -> str | None:
    row = connection.execute(select(tables.failure)).first()
    if row is None:
        return None
    return f"the edits in the tables were refused at {row.failed_at} UTC\n{row.message}"


def set_failure(connection: Connection, message: str | None) -> None:
    connection.execute(tables.failure.delete())
    if message:
        connection.execute(
            tables.failure.insert().values(failed_at=func.utc_timestamp(), message=message)
        )
