"""What a log format must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame

FIELDS = {
    "time": "timestamp",
    # The address the server saw, as logged. It may have a port or brackets, or be a chain.
    "peer": "string",
    # X-Forwarded-For as logged. It is believed only as far as proxies are trusted.
    "forwarded": "string",
    "host": "string",
    "method": "string",
    "target": "string",
    "protocol": "string",
    "status": "int",
    "bytes": "bigint",
    "referer": "string",
    "user_agent": "string",
    "cookie": "string",
    "content_type": "string",
    "body": "string",
    "request_id": "string",
    "server": "string",
    "connections": "int",
    # Only Crawlwall's collector logs these. The site is the server's choice, unlike the host.
    "site": "string",
    "action": "string",
    "duration_ms": "int",
    "response_type": "string",
    "browser_headers": "string",
    "exempt": "boolean",
    # The headers asked for in `Format.read`, by their lower-case names.
    "headers": "map<string,string>",
    # A `Reason` when the line does not have the format's shape. A null time or an unreadable
    # peer gets its reason later.
    "reason": "string",
    # True for a header or comment line. Blank lines are found later.
    "skip": "boolean",
}
"""The fields a format may fill. Escapes are undone; `-` and empty text become null later."""


@dataclass(frozen=True)
class Format(ABC):
    """One layout of lines. Files with equal formats are read by one query."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def provides(self) -> frozenset[str]:
        """The names in `FIELDS` that this layout logs."""

    @abstractmethod
    def read(
        self, lines: DataFrame, headers: tuple[str, ...]
    ) -> tuple[DataFrame, Mapping[str, Column]]:
        """Split the `text` column, which holds any text at all, without ever failing.

        Returns `lines` with any working columns added (their names start with `_`), and an
        expression over that frame for each field it fills. No row is dropped.
        """
