"""Lines in the user's own `--log-format`, and Apache's stock `ssl_request_log`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
from polars import Series

from crawlwall.logs.columns import TEXT, cases, has, joined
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

    def read(self, text: Series, headers: tuple[str, ...]) -> Mapping[str, Series]:
        names, fences = self.template.names, self.template.fences
        wanted = {*variables.needed(names, headers), *(n for n in names if n.startswith("%"))}
        # Of a variable that is logged twice, the last: Apache's `%>s` follows its `%s`.
        places = {name: at for at, name in enumerate(names) if name in wanted}
        matches = list(map(self._pattern.match, clf.hex_escaped(text).to_list()))
        value = {
            at: Series(values=[match and match[at + 1] for match in matches], dtype=TEXT)
            for at in {*places.values(), *(fence.place for fence in fences)}
        }
        values = {name: value[at] for name, at in places.items()}
        if notation := self._time_in_parts():
            values[notation] = _joined_time(_TIMES_IN_PARTS[notation], values)
        fields = variables.fields_of(values, headers, lambda _, logged: clf.unescaped(logged))
        unmatched = Series(values=[match is None for match in matches], dtype=pl.Boolean)
        crossed = ((_is_crossed(fence, value[fence.place]), Reason.SHIFTED) for fence in fences)
        return fields | {
            "reason": cases((unmatched | has(text, "\n"), Reason.UNRECOGNISED), *crossed)
        }

    def fitting(self, sample: list[str]) -> int:
        matches = filter(None, map(self._pattern.match, map(clf.respelt, sample)))
        return sum(not self.template.is_shifted(match.groups()) for match in matches)

    @property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self.template.pattern, re.ASCII)

    def _variables(self) -> set[str]:
        return {*self.template.names, self._time_in_parts() or ""}

    def _time_in_parts(self) -> str | None:
        """The notation into which a time that Apache logs in parts is put together."""
        names = set(self.template.names)
        if "time" in variables.chosen(names):
            return None
        parts = {name: set(re.findall("%[^f]", each)) for name, each in _TIMES_IN_PARTS.items()}
        return next((name for name in parts if parts[name] <= names), None)


def _is_crossed(fence: Fence, value: Series) -> Series:
    return ~value.is_in(ABSENT) & has(fence.left + value + fence.right, fence.text)


def _joined_time(notation: str, values: Mapping[str, Series]) -> Series:
    fraction = "." + values["%f"] if "%f" in values else ""
    known: dict[str, Series | str] = {**values, "%f": fraction, "_": " "}
    return joined(*(known.get(part, part) for part in notation.split()))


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
