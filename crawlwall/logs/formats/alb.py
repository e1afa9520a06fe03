"""AWS Application Load Balancer logs, and those of the classic one, which lack the first field.

type time balancer client:port target:port seconds(3) status(2) received sent "request" "agent" ...
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.columns import after_last, present
from crawlwall.logs.formats import clf, times
from crawlwall.logs.formats.base import Format
from crawlwall.model.lines import Reason

NAMES = ("alb",)

_LINE = re.compile(rf'(?:[a-z0-9]+ )?{times.ISO_SHAPE} \S+ \S+:\d+ \S+(?: [-\d.]+){{7}} "')


@dataclass(frozen=True)
class Alb(Format):
    @property
    def name(self) -> str:
        return "alb"

    @property
    def provides(self) -> frozenset[str]:
        request = {"host", "method", "target", "protocol", "user_agent"}
        return frozenset({*request, "time", "peer", "status", "bytes"})

    def read(
        self, lines: DataFrame, headers: tuple[str, ...]
    ) -> tuple[DataFrame, Mapping[str, Column]]:
        parts, head, url = F.col("_parts"), F.col("_head"), F.col("_url")
        # All that a visitor writes comes after the client, and nothing after the agent is used.
        frame = lines.withColumn("_parts", F.split(clf.hex_escaped(F.col("text")), '"', 5))
        frame = frame.withColumns(
            {"_head": F.split(F.get(parts, 0), " "), "_agent": F.get(parts, 3)}
        )
        frame, request = clf.with_request(frame, F.get(parts, 1))

        def word(from_end: int) -> Column:
            return F.try_element_at(head, F.lit(-from_end))

        frame = frame.withColumns({"_url": request["target"], "_time": word(12), "_peer": word(10)})
        peer = F.col("_peer")
        # The balancer builds this URL from the Host header.
        origin = F.substring_index(url, "/", 3)
        whole = F.size(head).isin(12, 13) & (F.size(parts) == 5)
        return frame, {
            **request,
            "time": times.iso_time(F.col("_time")),
            # An IPv6 client has no brackets, so the port cannot be left for later.
            "peer": F.left(peer, F.length(peer) - F.length(after_last(peer, ":")) - 1),
            "host": F.when(origin.contains("://"), after_last(origin, "/")),
            "target": clf.unescaped(url),
            "status": present(word(5)).try_cast("int"),
            "bytes": present(word(2)).try_cast("bigint"),
            "user_agent": clf.unescaped(F.col("_agent")),
            "reason": F.when(~whole, Reason.UNRECOGNISED.value),
        }


def recognise(sample: list[str], name: str | None) -> tuple[Format, int] | None:
    fitting = sum(1 for line in sample if _LINE.match(line))
    return (Alb(), fitting) if fitting or name else None
