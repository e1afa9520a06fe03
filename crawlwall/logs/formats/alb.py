"""AWS Application Load Balancer logs, and those of the classic one, which lack the first field.

type time balancer client:port target:port seconds(3) status(2) received sent "request" "agent" ...
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
from polars import Series

from crawlwall.logs.columns import cases, number, only, pieces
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

    def read(self, text: Series, headers: tuple[str, ...]) -> Mapping[str, Series]:
        # All that a visitor writes comes after the client, and nothing after the agent is used.
        head, line, _, agent, rest = pieces(clf.hex_escaped(text), '"', 5)
        words, request = head.str.split(" "), clf.request(line)

        def word(from_end: int) -> Series:
            return words.list.get(-from_end, null_on_oob=True)

        # The balancer builds this URL from the Host header.
        scheme, nothing, host = pieces(request["target"], "/", 3)
        whole = words.list.len().is_between(12, 13) & rest.is_not_null()
        return {
            **request,
            "time": times.iso_time(word(12)),
            # An IPv6 client has no brackets, so the port cannot be left for later.
            "peer": word(10).str.replace(":?[^:]*$", ""),
            "host": only(scheme.str.ends_with(":") & (nothing == ""), host),
            "target": clf.unescaped(request["target"]),
            "status": number(word(5), pl.Int32()),
            "bytes": number(word(2), pl.Int64()),
            "user_agent": clf.unescaped(agent),
            "reason": cases((~whole, Reason.UNRECOGNISED)),
        }


def recognise(sample: list[str], name: str | None) -> tuple[Format, int] | None:
    fitting = sum(1 for line in sample if _LINE.match(line))
    return (Alb(), fitting) if fitting or name else None
