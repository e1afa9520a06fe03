"""Which problems are news, and how an alert words them."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

from crawlwall.model.text import counted, printable

REMIND_AFTER = timedelta(hours=6)
OVER_AFTER = timedelta(minutes=30)
"""A problem that returns sooner is the same one, so one that comes and goes alerts once."""
UNSENT_KEPT = timedelta(days=1)

_MOST_KEPT = 200
_MOST_LISTED = 20
_LONGEST_TEXT = 2000
# Mail and chat notifiers would take these for tags, links and mentions.
_WITHOUT_MARKUP = str.maketrans("<>", "‹›")


class Alert(NamedTuple):
    """`alert` in a notifier's templates."""

    title: str
    text: str

    @classmethod
    def of(cls, dag_id: str, problems: Sequence[str]) -> Self:
        lines = list(problems[:_MOST_LISTED])
        if more := len(problems) - len(lines):
            lines.append(f"And {more:,} more, in the task's log.")
        return cls(f"{dag_id}: {counted(len(problems), 'problem')}", "\n".join(lines))

    @staticmethod
    def inert(text: str) -> str:
        return printable(" ".join(text[:_LONGEST_TEXT].split())).translate(_WITHOUT_MARKUP)


class _Entry(BaseModel):
    text: str
    seen: datetime
    told: datetime | None = None

    def is_due(self, now: datetime) -> bool:
        return self.told is None or (self.seen == now and now - self.told >= REMIND_AFTER)


class AlertBook(BaseModel):
    format: Literal[1] = 1
    entries: dict[str, _Entry] = {}

    def note(self, problems: Mapping[str, str], now: datetime) -> None:
        """What no notifier took is kept, since some problems show in one run only."""
        self.entries = {
            key: entry
            for key, entry in self.entries.items()
            if key in problems or now - entry.seen < (OVER_AFTER if entry.told else UNSENT_KEPT)
        }
        for key, text in problems.items():
            known = self.entries.get(key)
            if known or len(self.entries) < _MOST_KEPT:
                told = known.told if known and now - known.seen < OVER_AFTER else None
                self.entries[key] = _Entry(text=Alert.inert(text), seen=now, told=told)

    def due(self, now: datetime) -> list[str]:
        return [
            entry.text if entry.seen == now else f"At {entry.seen:%Y-%m-%d %H:%M} UTC: {entry.text}"
            for entry in self.entries.values()
            if entry.is_due(now)
        ]

    def told(self, now: datetime) -> None:
        for entry in self.entries.values():
            if entry.is_due(now):
                entry.told = now
