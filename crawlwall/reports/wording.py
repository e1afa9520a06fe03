"""Figures, times and lists as people read them."""

from collections.abc import Sequence
from datetime import UTC, datetime

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def number(count: int) -> str:
    return f"{count:,}"


def percent(part: int, whole: int) -> str:
    """Never rounds some down to none, or most up to all."""
    if not part or not whole:
        return "0%"
    if part >= whole:
        return "100%"
    share = 100 * part / whole
    if share < 0.1:
        return "<0.1%"
    if share > 99.9:
        return ">99.9%"
    return f"{share:.0f}%" if 10 <= share <= 99 else f"{round(share, 1):g}%"


def in_utc(time: datetime) -> datetime:
    """A time without a zone is taken to be UTC already."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def moment(time: datetime) -> str:
    return in_utc(time).replace(tzinfo=None).isoformat(" ", "seconds")


def period(first: datetime, last: datetime) -> str:
    start, end = moment(first), moment(last)
    if start == end:
        return f"{start} UTC"
    return f"{start} to {end.removeprefix(start[: len('2025-01-31 ')])} UTC"


def step(seconds: int) -> str:
    """What follows "per": `hour`, `5 minutes`."""
    unit, size = next(item for item in _UNITS.items() if seconds % item[1] == 0)
    return unit if seconds == size else f"{seconds // size:,} {unit}s"


def listed(items: Sequence[str], limit: int = 3) -> str:
    shown = [*items[:limit], f"{len(items) - limit:,} more"] if len(items) > limit else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
