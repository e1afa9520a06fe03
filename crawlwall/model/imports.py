"""What to copy from a user's MySQL, and how reports read a table of orders."""

import re
from datetime import timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from crawlwall.model.base import Data
from crawlwall.model.durations import Duration

_NAME = "^[a-z0-9_]{1,64}$"


def _known_zone(name: str) -> str:
    try:
        # Python also takes other files of the zone database, which Java does not know.
        if re.fullmatch(r"UTC|[A-Z][\w+-]*(/[A-Z][\w+-]*)+", name) and ZoneInfo(name):
            return name
    except KeyError, ValueError, OSError:
        pass
    raise ValueError("give a time zone such as UTC or Asia/Shanghai")


TimeZone = Annotated[str, AfterValidator(_known_zone)]
Identifier = Annotated[str, StringConstraints(min_length=1, max_length=64)]
"""Of a table or column in MySQL. It is looked up there before it is used."""
LakeName = Annotated[str, StringConstraints(pattern=_NAME)]
ConnectionId = Annotated[str, StringConstraints(pattern=r"^[\w.-]{1,200}$")]


class Import(Data):
    connection: ConnectionId
    table: Identifier
    name: LakeName | None = None
    keep: tuple[Identifier, ...] = ()
    """The columns that arrive readable. Every other one arrives as a token."""
    addresses: tuple[Identifier, ...] = ()
    """Columns of IP addresses, which arrive spelt as the clients of requests are."""
    cookies: tuple[Identifier, ...] = ()
    """Columns of what a user or session cookie holds. Each gets a token that joins with events."""
    changed: Identifier | None = None
    """A time or number that grows when a row is written. Without one, each import is whole."""
    overlap: Duration = timedelta(hours=2)
    deletions: bool = True
    """Whether an increment also reads every key, to find the rows that are gone."""
    time_zone: TimeZone | None = None
    """Of DATETIME columns, which have none of their own."""
    splits: Annotated[int, Field(ge=1, le=64)] = 4
    whole: bool = False

    @property
    def lake_name(self) -> str:
        return self.name or self.table.lower()

    @model_validator(mode="after")
    def _has_a_name(self) -> Self:
        if not re.fullmatch(_NAME, self.lake_name):
            raise ValueError("give it a `name` for the lake, of a-z, 0-9 and _")
        return self


class Orders(Data):
    """The columns of an imported table that has a row for each order of one site."""

    table: LakeName
    booked_at: Identifier
    paid: Identifier
    paid_values: tuple[str, ...] = ()
    """Without any, an order is paid when its `paid` is neither null, empty nor zero."""
    user: Identifier | None = None
    contact: Identifier | None = None
    client: Identifier | None = None
