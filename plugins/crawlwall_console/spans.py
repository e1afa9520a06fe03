"""The stretches of recent time that charts offer."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple


class Last(StrEnum):
    HOURS = "3h"
    DAY = "24h"
    WEEK = "7d"


class Span(NamedTuple):
    name: str
    step: timedelta
    steps: int

    def starts(self) -> list[datetime]:
        """The last step holds the present."""
        seconds = self.step.total_seconds()
        last = datetime.fromtimestamp(datetime.now(UTC).timestamp() // seconds * seconds, UTC)
        return [last - back * self.step for back in reversed(range(self.steps))]

    def label(self, start: datetime) -> str:
        return f"{start:%a %H:%M}" if self.step > timedelta(hours=1) else f"{start:%H:%M}"


SPANS = {
    Last.HOURS: Span("3 hours", timedelta(minutes=5), 36),
    Last.DAY: Span("24 hours", timedelta(minutes=30), 48),
    Last.WEEK: Span("7 days", timedelta(hours=3), 56),
}
