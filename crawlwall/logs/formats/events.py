"""The events that Crawlwall's own collector writes: a JSON object on each line."""

from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.formats.base import FIELDS, Format
from crawlwall.model.lines import Reason

NAMES = ("events",)
START = '{"crawlwall":'
"""No other log's line can begin like this, since servers escape a visitor's quotes."""

_VERSION = 1
_BROKEN = "_broken"
_LATEST_MS = 2**50
_SAME_NAME = (
    *("site", "server", "peer", "forwarded", "host", "method", "target", "protocol", "status"),
    *("bytes", "duration_ms", "content_type", "response_type", "referer", "user_agent", "cookie"),
    *("body", "connections", "action", "exempt"),
)
# An object that is read as a string stays JSON text.
_SCHEMA = ", ".join(
    [
        f"crawlwall int, id string, time bigint, headers string, {_BROKEN} string",
        *(f"{name} {FIELDS[name]}" for name in _SAME_NAME),
    ]
)


@dataclass(frozen=True)
class Events(Format):
    @property
    def name(self) -> str:
        return "events"

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({*_SAME_NAME, "time", "request_id", "browser_headers"})

    def read(
        self, lines: DataFrame, headers: tuple[str, ...]
    ) -> tuple[DataFrame, Mapping[str, Column]]:
        options = {"columnNameOfCorruptRecord": _BROKEN, "allowUnquotedControlChars": "true"}
        event = F.col("_event")
        readable = event[_BROKEN].isNull() & event["crawlwall"].eqNullSafe(_VERSION)
        millis = F.when(event["time"].between(0, _LATEST_MS), event["time"])
        return lines.withColumn("_event", F.from_json("text", _SCHEMA, options)), {
            **{name: event[name] for name in _SAME_NAME},
            "time": F.timestamp_millis(millis),
            "request_id": event["id"],
            "browser_headers": event["headers"],
            "reason": F.when(~readable, Reason.UNRECOGNISED.value),
        }


def recognise(sample: list[str], name: str | None) -> tuple[Format, int] | None:
    fitting = sum(1 for line in sample if line.startswith(START))
    return (Events(), fitting) if fitting or name else None
