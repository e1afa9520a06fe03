"""What a user tells Flume: the logs to tail, and where a relay is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from crawlwall.model.errors import UsageError


@dataclass(frozen=True)
class Log:
    category: str
    path: Path
    """Absolute. Its last part may hold `*`."""

    @classmethod
    def of_events(cls, folder: Path) -> Self:
        return cls("events", folder / "events-*.jsonl")


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"(?:([A-Za-z0-9._-]+)|\[([0-9A-Fa-f:.]+)\]):([0-9]{1,5})", text)
        if not found or not 0 < int(found[3]) < 2**16:
            raise UsageError(f"{text} is not HOST:PORT")
        return cls(found[1] or found[2], int(found[3]))


def checked(logs: Sequence[Log]) -> Sequence[Log]:
    for log in logs:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", log.category):
            raise UsageError(f"category {log.category!r}: use up to 64 letters, digits, - and _")
        if [each.category for each in logs].count(log.category) > 1:
            raise UsageError(f"two logs have the category {log.category}; give each its own")
        if not log.path.is_absolute() or "*" in str(log.path.parent):
            raise UsageError(f"log {log.path}: give its whole path, with * only in the file's name")
        if log.path.name.endswith("*"):
            raise UsageError(
                f"log {log.path} would match rotated copies too, and send their lines again. "
                "Name the file that is written to, or end the pattern with its suffix"
            )
    return logs
