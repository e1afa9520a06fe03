"""W3C extended logs, whose `#Fields` lines name the columns: IIS, CloudFront and others."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from urllib.parse import unquote

from polars import Series

from crawlwall.logs.columns import amended, by_value, cases, has, swap
from crawlwall.logs.formats import variables
from crawlwall.logs.formats.base import Format
from crawlwall.model.lines import MAX_LINE_BYTES, Reason

NAMES = ("w3c", "iis", "cloudfront")

DIRECTIVE = "#Fields:"
_IIS = (
    "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(user-agent) "
    "cs(referer) sc-status sc-substatus sc-win32-status time-taken"
)
_IIS_LINE = r"^[\d-]{10} [\d:]{8}(?: [^ ]++){4} \d{1,5}(?: [^ ]++){4} \d{3}(?: \d++){3}$"
_CLOUDFRONT = (
    "date time x-edge-location sc-bytes c-ip cs-method cs(host) cs-uri-stem sc-status cs(referer) "
    "cs(user-agent) cs-uri-query cs(cookie) x-edge-result-type x-edge-request-id x-host-header "
    "cs-protocol cs-bytes time-taken x-forwarded-for ssl-protocol ssl-cipher "
    "x-edge-response-result-type cs-protocol-version"
)
_CLOUDFRONT_LINE = r"[\d-]{10}\t[\d:]{8}\t[A-Z]{3}[\w-]*\t\d+\t"
_QUOTED_VALUE = r'"(?:[^"]++|"")*+"|[^ \t]++'
_VARIABLES = {
    "date": "date",
    "time": "clock",
    "timestamp": "msec",
    "timestamp(ms)": "msec",
    "c-ip": "remote_addr",
    "s-ip": "server_addr",
    "s-computername": "hostname",
    "cs-method": "request_method",
    "cs-uri": "request_uri",
    "cs-uri-stem": "uri",
    "cs-uri-query": "args",
    "cs-version": "server_protocol",
    "cs-protocol-version": "server_protocol",
    "cs-host": "host",
    "x-host-header": "host",
    "sc-status": "status",
    "sc-bytes": "bytes_sent",
    "x-edge-request-id": "request_id",
    "cs(referrer)": "http_referer",
    "cs-user-agent": "http_user_agent",
    "cs-referer": "http_referer",
    "cs-cookie": "http_cookie",
}


@dataclass(frozen=True)
class W3c(Format):
    fields: tuple[str, ...]
    separator: str = " "
    quoted: bool = False

    @property
    def name(self) -> str:
        if any(field.startswith("x-edge-") for field in self.fields):
            return "cloudfront"
        return "iis" if "sc-win32-status" in self.fields else "w3c"

    @property
    def provides(self) -> frozenset[str]:
        return variables.provided({*self._places(), "time"})

    def read(self, text: Series, headers: tuple[str, ...]) -> Mapping[str, Series]:
        skip = text.str.starts_with("#")
        if not self._is_usable():
            return {"skip": skip, "reason": cases((text.is_not_null(), Reason.UNRECOGNISED))}
        parts, places = self._parts(text), self._places()
        values = {
            name: self._bare(parts.list.get(places[name], null_on_oob=True))
            for name in places.keys() & {*variables.needed(places, headers), "date", "clock"}
        }
        if "date" in values and "clock" in values:
            # The standard fixes the zone, and IIS and CloudFront keep to it.
            values["time_iso8601"] = values["date"] + "T" + values["clock"] + "Z"
        decode = _cloudfront_text if self.name == "cloudfront" else self._plus_as_space
        fields = variables.fields_of(values, headers, decode)
        count = parts.list.len()
        # CloudFront escapes tabs, and adds its new fields at the end.
        surplus = (count > len(self.fields)) & (self.name != "cloudfront")
        unread = (count < len(self.fields)) | (surplus & fields["time"].is_null())
        reason = cases((unread, Reason.UNRECOGNISED), (surplus, Reason.SHIFTED))
        return {**fields, "reason": reason, "skip": skip}

    def fits(self, line: str) -> bool:
        if self.quoted:
            parts = re.findall(_QUOTED_VALUE, line)
        else:
            parts = line.rstrip(" ").split(self.separator)
        surplus = len(parts) - len(self.fields)
        return self._is_usable() and (surplus == 0 or (surplus > 0 and self.name == "cloudfront"))

    def _is_usable(self) -> bool:
        names = self._places().keys()
        return "remote_addr" in names and ("msec" in names or {"date", "clock"} <= names)

    def _places(self) -> dict[str, int]:
        """Any other field may be a header: IIS lets people add them under any name."""
        return {
            _VARIABLES.get(field)
            or variables.header_variable(re.sub(r"^cs\((.*)\)$", r"\1", field)): at
            for at, field in enumerate(self.fields)
        }

    def _parts(self, text: Series) -> Series:
        if self.quoted:
            return text.str.extract_all(_QUOTED_VALUE.replace("++", "+").replace("*+", "*"))
        text = text.str.strip_chars_end(" ")
        if self.name == "iis" and len(self.fields) > len(default := _IIS.split()):
            short = text.str.count_matches(" ", literal=True) == len(default) - 1
            text = amended(text, short, self._filled_up)
        return text.str.split(self.separator)

    def _filled_up(self, line: str) -> str:
        """Joined logs hold lines in IIS's default layout that lost their own `#Fields`. A visitor
        cannot make a line that has fewer values than it should."""
        if not re.match(_IIS_LINE, line, re.ASCII):
            return line
        values = dict(zip(_IIS.split(), line.split(" "), strict=True))
        return " ".join(values.get(field, "-") for field in self.fields)

    def _bare(self, value: Series) -> Series:
        if not self.quoted:
            return value
        inside = swap(value.str.strip_prefix('"').str.strip_suffix('"'), '""', '"')
        return inside.zip_with(value.str.starts_with('"') & value.str.ends_with('"'), value)

    def _plus_as_space(self, field: str, value: Series) -> Series:
        if self.quoted or self.separator != " ":
            return value
        if field == "user_agent":
            return by_value(value, _spaced_agent)
        if field == "cookie":
            return swap(value, ";+", "; ")
        return swap(value, "+", " ") if field == "forwarded" else value


def _spaced_agent(agent: str) -> str:
    """Crawlers put a real plus before their home page."""
    return agent.replace("+", " ").replace("  http", " +http").replace("( http", "(+http")


def _cloudfront_text(field: str, value: Series) -> Series:
    """CloudFront percent-encodes values once more, and older logs encode a space twice."""
    if field in ("target", "referer"):
        return value.str.replace_all("%25([0-9A-Fa-f]{2})", "%$1")
    if field == "user_agent":
        return by_value(value, lambda agent: unquote(agent.replace("%2520", " ")))
    return amended(value, has(value, "%"), unquote)


def recognise(sample: list[str], name: str | None) -> tuple[Format, int] | None:
    data = [line for line in sample if not line.startswith("#")]
    separator = "\t" if 2 * sum("\t" in line for line in data) > len(data) else " "
    first = next((line for line in sample if line.startswith(DIRECTIVE)), None)
    if first:
        plain = W3c(_fields(first), separator)
        # IIS and CloudFront never quote, so there a quote is only a visitor's text.
        quoted = plain.name == "w3c" and 2 * sum('"' in line for line in data) > len(data)
        layout = replace(plain, quoted=quoted)
    elif any(re.match(_CLOUDFRONT_LINE, line) for line in data) or name == "cloudfront":
        widths = Counter(line.count("\t") + 1 for line in data)
        width = max(widths.most_common(1)[0][0], 15) if data else None
        layout = W3c(tuple(_CLOUDFRONT.split()[:width]), "\t")
    elif any(re.match(_IIS_LINE, line) for line in data) or name:
        layout = W3c(tuple(_IIS.split()))
    else:
        return None
    fitting, current = 0, layout
    for line in sample:
        if line.startswith(DIRECTIVE):
            current = replace(layout, fields=_fields(line))
        fitting += current.fits(line) and not line.startswith("#")
    if fitting or (first and not data):
        fitting += len(sample) - len(data)
    return layout, fitting


def changes(first: W3c, block: bytes) -> Iterator[tuple[int, W3c]]:
    """The offset and layout of each `#Fields` line in a block."""
    at = block.find(DIRECTIVE.encode())
    while at >= 0:
        start = at - len(codecs.BOM_UTF8) if block.endswith(codecs.BOM_UTF8, 0, at) else at
        end = block.find(b"\n", at)
        if end < 0:
            return
        if (start == 0 or block[start - 1] == ord("\n")) and end - start <= MAX_LINE_BYTES:
            line = block[at:end].decode("utf-8", "backslashreplace")
            yield start, replace(first, fields=_fields(line))
        at = block.find(DIRECTIVE.encode(), end)


def _fields(directive: str) -> tuple[str, ...]:
    return tuple(directive.removeprefix(DIRECTIVE).lower().split())
