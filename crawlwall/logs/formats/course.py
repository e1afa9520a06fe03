"""Messages of twelve fields joined by `#CS#`, from the collector that Crawlwall replaces."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.columns import before, present
from crawlwall.logs.formats import clf
from crawlwall.logs.formats.base import Format
from crawlwall.model.lines import Reason

NAMES = ("course",)

_SEPARATOR = "#CS#"
START = rf"^{clf.TIME_SHAPE}{_SEPARATOR}"
_ISO_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)"
_ADDRESS = r"^(?:[0-9A-Fa-f.:%\[\]]*+|unix:)\z"
_BODY = 4


@dataclass(frozen=True)
class Course(Format):
    @property
    def name(self) -> str:
        return "course"

    @property
    def provides(self) -> frozenset[str]:
        request = {"method", "target", "protocol", "content_type", "body", "cookie"}
        return frozenset(
            {*request, "time", "peer", "referer", "user_agent", "server", "connections"}
        )

    def read(
        self, lines: DataFrame, headers: tuple[str, ...]
    ) -> tuple[DataFrame, Mapping[str, Column]]:
        text, parts = F.col("text"), F.col("_parts")
        frame = lines.withColumn("_parts", _split(text))
        frame, local_time = clf.with_time(frame, before(text, _SEPARATOR))
        frame, request = clf.with_request(frame, F.get(parts, 1))
        frame = frame.withColumn("_local", local_time)
        iso, connections = F.get(parts, 8), present(F.get(parts, 11))
        count, local = F.size(parts), F.col("_local")
        frame = frame.withColumns(
            {
                "_time": F.when(iso.rlike(rf"^{_ISO_TIME}\z"), iso.try_cast("timestamp")),
                "_connections": connections.try_cast("int"),
            }
        )
        time = F.col("_time")
        # One separator typed into a header of an eleven-field message makes twelve fields. It
        # moves the true time and server one place on, where they do not have the right shapes.
        in_place = (
            time.isNotNull()
            & F.get(parts, 9).rlike(_ADDRESS)
            & (connections.isNull() | F.col("_connections").isNotNull())
        )
        reason = (
            F.when(local.isNull() & count.isin(11, 12), Reason.BAD_TIME.value)
            .when(local.isNull(), Reason.UNRECOGNISED.value)
            .when(count <= _BODY, Reason.UNRECOGNISED.value)
            .when(count < 11, Reason.BROKEN_BODY.value)
            .when((count > 12) | ((count == 12) & ~in_place), Reason.SHIFTED.value)
            .when(~in_place & time.isNotNull(), Reason.UNRECOGNISED.value)
        )
        return frame, {
            **request,
            "time": time,
            "content_type": F.get(parts, 3),
            "body": F.get(parts, _BODY),
            "referer": F.get(parts, 5),
            "peer": F.get(parts, 6),
            "user_agent": F.get(parts, 7),
            "server": F.get(parts, 9),
            "cookie": F.get(parts, 10),
            "connections": F.col("_connections"),
            "reason": reason,
        }


def _split(text: Column) -> Column:
    """Splitting on one character avoids Java's pattern engine, and is several times quicker."""
    quick = F.split(F.replace(text, F.lit(_SEPARATOR), F.lit("\n")), "\n")
    return F.when(text.contains("\n"), F.split(text, _SEPARATOR)).otherwise(quick)


def recognise(sample: list[str], name: str | None) -> tuple[Format, int] | None:
    fitting = sum(1 for line in sample if re.match(START, line))
    return (Course(), fitting) if fitting or name else None
