"""Lines in the user's own `--log-format`, and Apache's stock `ssl_request_log`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.formats import clf, variables
from crawlwall.logs.formats.base import Format
from crawlwall.logs.formats.directives import tokens_of
from crawlwall.logs.formats.template import ABSENT, Fence, Template, compile_template
from crawlwall.model.errors import UsageError
from crawlwall.model.lines import Reason

NAMES = ("ssl-request",)

_SSL_REQUEST = '%t %h %{SSL_PROTOCOL}x %{SSL_CIPHER}x "%r" %b'
_TIMES_IN_PARTS = {
    "time_iso8601": "%Y - %m - %d T %H : %M : %S %f %z",
    "time_local": "%d / %b / %Y : %H : %M : %S %f _ %z",
}


@dataclass(frozen=True)
class Custom(Format):
    template: Template
    label: str = "custom"

    @property
    def name(self) -> str:
        return self.label

    @property
    def provides(self) -> frozenset[str]:
        return variables.provided(self._variables())

    def read(
        self, lines: DataFrame, headers: tuple[str, ...]
    ) -> tuple[DataFrame, Mapping[str, Column]]:
        text, parts, names = F.col("text"), F.col("_parts"), self.template.names
        wanted = {*variables.needed(names, headers), *(n for n in names if n.startswith("%"))}
        # Of a variable that is logged twice, the last: Apache's `%>s` follows its `%s`.
        places = {name: at for at, name in enumerate(names) if name in wanted}
        groups = sorted({*places.values(), *(fence.place for fence in self.template.fences)})
        # One match yields every value, joined by what no line can hold.
        joined = "".join(f"\n${at + 1}" for at in groups)
        marked = F.regexp_replace(clf.hex_escaped(text), f"^{self.template.pattern}", joined)
        frame = lines.withColumn("_parts", F.split(marked, "\n"))
        value = {at: F.get(parts, number) for number, at in enumerate(groups, 1)}
        values = {name: value[at] for name, at in places.items()}
        if notation := self._time_in_parts():
            values[notation] = _joined_time(_TIMES_IN_PARTS[notation], values)
        frame, fields = variables.with_fields(
            frame, values, headers, lambda _, logged: clf.unescaped(logged)
        )
        unmatched = (F.size(parts) == 1) | text.contains("\n")
        crossed = (_is_crossed(fence, value[fence.place]) for fence in self.template.fences)
        fields["reason"] = F.when(unmatched, Reason.UNRECOGNISED.value).when(
            reduce(or_, crossed, F.lit(False)), Reason.SHIFTED.value
        )
        return frame, fields

    def fitting(self, sample: list[str]) -> int:
        pattern = re.compile(self.template.pattern, re.ASCII)
        respelt = (line.replace("\\\\", r"\x5C").replace('\\"', r"\x22") for line in sample)
        matches = filter(None, map(pattern.match, respelt))
        return sum(not self.template.is_shifted(match.groups()) for match in matches)

    def _variables(self) -> set[str]:
        return {*self.template.names, self._time_in_parts() or ""}

    def _time_in_parts(self) -> str | None:
        """The notation into which a time that Apache logs in parts is put together."""
        names = set(self.template.names)
        if "time" in variables.chosen(names):
            return None
        parts = {name: set(re.findall("%[^f]", each)) for name, each in _TIMES_IN_PARTS.items()}
        return next((name for name in parts if parts[name] <= names), None)


def _is_crossed(fence: Fence, value: Column) -> Column:
    in_place = F.concat(F.lit(fence.left), value, F.lit(fence.right))
    return ~value.isin(*ABSENT) & in_place.contains(fence.text)


def _joined_time(notation: str, values: Mapping[str, Column]) -> Column:
    fraction = F.concat(F.lit("."), values["%f"]) if "%f" in values else F.lit("")
    known = {**values, "%f": fraction, "_": F.lit(" ")}
    return F.concat(*(known.get(part, F.lit(part)) for part in notation.split()))


def from_log_format(pasted: str, label: str = "custom") -> Custom:
    layout = Custom(compile_template(tokens_of(pasted)), label)
    if not layout.template.names:
        raise UsageError(
            "--log-format has no $variable or %directive. Put it in single quotes, so that the "
            "shell leaves it alone; for a format's name, use --format"
        )
    if "time" not in layout.provides:
        raise UsageError(
            "--log-format has no time with an offset. It needs $time_local, $time_iso8601 or "
            "$msec; for Apache, %t, %{sec}t or a %{...}t with the date, the time and %z"
        )
    if "peer" not in layout.provides:
        raise UsageError(
            "--log-format has no client address. It needs $remote_addr, or %h or %a for Apache; "
            "a forwarded header alone will not do, because any visitor can forge it"
        )
    return layout


_STOCK = from_log_format(_SSL_REQUEST, NAMES[0])


def recognise(sample: list[str], name: str | None) -> tuple[Format, int] | None:
    fitting = _STOCK.fitting(sample)
    return (_STOCK, fitting) if fitting or name else None
