"""Instants, and lengths of time as people write them: `500ms`, `6s`, `5m`, `1h30m`, `7d`."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

DAY_MS = 86_400_000
_UNITS_MS = {"d": DAY_MS, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_PART = re.compile(r"([0-9]{1,9})\s*(ms|[dhms])\s*")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LONGEST = timedelta(days=366)


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        length = value
    else:
        text = str(value).strip().lower()
        if not text or _PART.sub("", text):
            raise ValueError(
                f"{str(value)[:60]!r} is not a duration; write it like 6s, 5m, 1h or 7d"
            )
        length = read_duration(text)
    if not timedelta(0) < length <= LONGEST:
        raise ValueError(f"a duration is between 1ms and {format_duration(LONGEST)}, not {value}")
    return length


def read_duration(text: str) -> timedelta:
    """Without checks."""
    total = sum(int(count) * _UNITS_MS[unit] for count, unit in _PART.findall(text))
    return timedelta(milliseconds=min(total, millis(timedelta.max)))


def format_duration(length: timedelta) -> str:
    left = millis(length)
    text = ""
    for unit, size in _UNITS_MS.items():
        count, left = divmod(left, size)
        if count:
            text += f"{count}{unit}"
    return text or "0s"


def millis(length: timedelta) -> int:
    return length // timedelta(milliseconds=1)


def format_instant(instant: datetime) -> str:
    return f"{instant.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def epoch_ms(instant: datetime) -> int:
    return millis(instant - _EPOCH)


def from_epoch_ms(count: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=count)


def from_micros(micros: int) -> datetime:
    """Times are fetched as numbers, since Spark would give Python the machine's local time."""
    return _EPOCH + timedelta(microseconds=micros)


def parse_instant(value: object) -> datetime:
    """In UTC, to the second. A time without a zone could be a day off, so it is refused."""
    try:
        instant = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
        if instant.tzinfo:
            return instant.astimezone(UTC).replace(microsecond=0)
    except ValueError, OverflowError:
        raise ValueError(
            f"{str(value)[:60]!r} is not a time; write it like 2030-01-31T18:00:00Z"
        ) from None
    raise ValueError(
        f"{value} does not say at what time in which zone; write {instant.isoformat()}Z for UTC, "
        "or end it with an offset such as +08:00"
    )


Instant = Annotated[datetime, BeforeValidator(parse_instant)]
Duration = Annotated[
    timedelta, BeforeValidator(parse_duration), PlainSerializer(format_duration, when_used="json")
]
