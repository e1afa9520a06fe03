"""Messages of twelve fields joined by `#CS#`, from the collector that Crawlwall replaces."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
from polars import Series

from crawlwall.logs.columns import cases, number, pieces, present
from crawlwall.logs.formats import clf, times
from crawlwall.logs.formats.base import Format
from crawlwall.model.lines import Reason

NAMES = ("course",)

_SEPARATOR = "#CS#"
START = rf"^{clf.TIME_SHAPE}{_SEPARATOR}"
_ISO_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)"
_ADDRESS = r"^(?:[0-9A-Fa-f.:%\[\]]*|unix:)$"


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

    def read(self, text: Series, headers: tuple[str, ...]) -> Mapping[str, Series]:
        stamp, line, _, content_type, body, referer, peer, agent, iso, server, cookie, last = (
            pieces(text, _SEPARATOR, 12)
        )
        count = text.str.count_matches(_SEPARATOR, literal=True) + 1
        time, connections = times.iso_time(clf.shaped(iso, _ISO_TIME)), number(last, pl.Int32())
        undated = clf.local_time(stamp).is_null()
        # One separator typed into a header of an eleven-field message makes twelve fields. It
        # moves the true time and server one place on, where they do not have the right shapes.
        in_place = (
            time.is_not_null()
            & server.str.contains(_ADDRESS)
            & (present(last).is_null() | connections.is_not_null())
        )
        return {
            **clf.request(line),
            "time": time,
            "content_type": content_type,
            "body": body,
            "referer": referer,
            "peer": peer,
            "user_agent": agent,
            "server": server,
            "cookie": cookie,
            "connections": connections,
            "reason": cases(
                (undated & count.is_between(11, 12), Reason.BAD_TIME),
                (undated | body.is_null(), Reason.UNRECOGNISED),
                (count < 11, Reason.BROKEN_BODY),
                ((count > 12) | ((count == 12) & ~in_place), Reason.SHIFTED),
                (~in_place & time.is_not_null(), Reason.UNRECOGNISED),
            ),
        }


def recognise(sample: list[str], name: str | None) -> tuple[Format, int] | None:
    fitting = sum(1 for line in sample if re.match(START, line))
    return (Course(), fitting) if fitting or name else None
