"""What a log format must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
from polars import Series

from crawlwall.logs.columns import TEXT, TEXT_MAP, TIME

FIELDS: dict[str, pl.DataType] = {
    "time": TIME,
    # The address the server saw, as logged. It may have a port or brackets, or be a chain.
    "peer": TEXT,
    # X-Forwarded-For as logged. It is believed only as far as proxies are trusted.
    "forwarded": TEXT,
    "host": TEXT,
    "method": TEXT,
    "target": TEXT,
    "protocol": TEXT,
    "status": pl.Int32(),
    "bytes": pl.Int64(),
    "referer": TEXT,
    "user_agent": TEXT,
    "cookie": TEXT,
    "content_type": TEXT,
    "body": TEXT,
    "request_id": TEXT,
    "server": TEXT,
    "connections": pl.Int32(),
    # Only Crawlwall's collector logs these. The site is the server's choice, unlike the host.
    "site": TEXT,
    "action": TEXT,
    "duration_ms": pl.Int32(),
    "response_type": TEXT,
    "browser_headers": TEXT,
    "exempt": pl.Boolean(),
    # The headers asked for in `Format.read`, by their lower-case names.
    "headers": TEXT_MAP,
    # A `Reason` when the line does not have the format's shape. A null time or an unreadable
    # peer gets its reason later.
    "reason": TEXT,
    # True for a header or comment line. Blank lines are found later.
    "skip": pl.Boolean(),
}
"""The fields a format may fill. Escapes are undone; `-` and empty text become null later."""


@dataclass(frozen=True)
class Format(ABC):
    """One layout of lines. Files with equal formats may share a task."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def provides(self) -> frozenset[str]:
        """The names in `FIELDS` that this layout logs."""

    @abstractmethod
    def read(self, text: Series, headers: tuple[str, ...]) -> Mapping[str, Series]:
        """The fields of each line, which may be any text at all. It never fails.

        A format that takes something off its lines also gives the `text` that is left.
        """
