"""The events that Crawlwall's own collector writes: a JSON object on each line."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import polars as pl
from polars import Series

from crawlwall.logs.columns import TEXT, TIME, by_value, cases, only
from crawlwall.logs.formats.base import FIELDS, Format
from crawlwall.model.lines import Reason

NAMES = ("events",)
START = '{"crawlwall":'
"""No other log's line can begin like this, since servers escape a visitor's quotes."""

_VERSION = 1
_AT_ONCE = 2_000
_LATEST_MS = 2**50
_SAME_NAME = (
    *("site", "server", "peer", "forwarded", "host", "method", "target", "protocol", "status"),
    *("bytes", "duration_ms", "content_type", "response_type", "referer", "user_agent", "cookie"),
    *("body", "connections", "action", "exempt"),
)
_KINDS = {"crawlwall": pl.Int32(), "id": TEXT, "time": pl.Int64()} | {
    name: FIELDS[name] for name in _SAME_NAME
}
_TYPES: dict[pl.DataType, Any] = {
    TEXT: str,
    pl.Boolean(): bool,
    pl.Int32(): Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31 - 1)],
    pl.Int64(): Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)],
}
_Event = msgspec.defstruct(
    "Event",
    [
        *((name, _TYPES[kind] | None, None) for name, kind in _KINDS.items()),
        ("headers", msgspec.Raw, msgspec.Raw(b"null")),
    ],
    gc=False,
)
_decode = msgspec.json.Decoder(_Event).decode
_UNREADABLE = _Event()


@dataclass(frozen=True)
class Events(Format):
    @property
    def name(self) -> str:
        return "events"

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({*_SAME_NAME, "time", "request_id", "browser_headers"})

    def read(self, text: Series, headers: tuple[str, ...]) -> Mapping[str, Series]:
        # In parts, so that their Python objects stay in the processor's cache.
        parts = (text.slice(first, _AT_ONCE) for first in range(0, len(text), _AT_ONCE))
        fields = pl.concat(map(_columns, parts), rechunk=True)
        millis = fields["time"]
        return {
            **{name: fields[name] for name in _SAME_NAME},
            "time": (only(millis.is_between(0, _LATEST_MS), millis) * 1000).cast(TIME),
            "request_id": fields["id"],
            "browser_headers": by_value(fields["headers"].cast(TEXT), _compact),
            "reason": cases((fields["crawlwall"].ne_missing(_VERSION), Reason.UNRECOGNISED)),
        }


def _columns(lines: Series) -> pl.DataFrame:
    events = list(map(_event, lines.to_list()))
    sent = Series("headers", list(map(bytes, map(attrgetter("headers"), events))), pl.Binary)
    named = (Series(n, list(map(attrgetter(n), events)), kind) for n, kind in _KINDS.items())
    return pl.DataFrame([*named, sent])


def _event(line: str) -> Any:
    try:
        return _decode(line)
    except msgspec.DecodeError, RecursionError:
        return _UNREADABLE


def _compact(headers: str) -> str | None:
    """They stay JSON text, in one spelling."""
    try:
        return msgspec.json.encode(msgspec.json.decode(headers, type=dict)).decode()
    except msgspec.DecodeError, RecursionError:
        return None


def recognise(sample: list[str], name: str | None) -> tuple[Format, int] | None:
    fitting = sum(1 for line in sample if line.startswith(START))
    return (Events(), fitting) if fitting or name else None
