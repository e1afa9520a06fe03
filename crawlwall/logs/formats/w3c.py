"""W3C extended logs, whose `#Fields` lines name the columns: IIS, CloudFront and others."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.columns import percent_decoded, swap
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

    def read(
        self, lines: DataFrame, headers: tuple[str, ...]
    ) -> tuple[DataFrame, Mapping[str, Column]]:
        text, parts = F.col("text"), F.col("_parts")
        skip = text.startswith("#")
        if not self._is_usable():
            return lines, {"skip": skip, "reason": F.lit(Reason.UNRECOGNISED.value)}
        frame = self._with_parts(lines)
        values = {name: self._bare(F.get(parts, at)) for name, at in self._places().items()}
        if "date" in values and "clock" in values:
            # The standard fixes the zone, and IIS and CloudFront keep to it.
            values["time_iso8601"] = F.concat(
                values["date"], F.lit("T"), values["clock"], F.lit("Z")
            )
        decode = _cloudfront_text if self.name == "cloudfront" else self._plus_as_space
        frame, fields = variables.with_fields(frame, values, headers, decode)
        count = F.size(parts)
        reason = F.when(count < len(self.fields), Reason.UNRECOGNISED.value)
        # CloudFront escapes tabs, and adds its new fields at the end.
        if self.name != "cloudfront":
            surplus = F.when(fields["time"].isNull(), Reason.UNRECOGNISED.value)
            reason = reason.when(count > len(self.fields), surplus.otherwise(Reason.SHIFTED.value))
        return frame, {**fields, "reason": reason, "skip": skip}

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

    def _with_parts(self, lines: DataFrame) -> DataFrame:
        text, parts = F.col("text"), F.col("_parts")
        if self.quoted:
            return lines.withColumn("_parts", F.regexp_extract_all(text, F.lit(_QUOTED_VALUE), 0))
        frame = lines.withColumn("_parts", F.split(F.rtrim(text), self.separator))
        default = _IIS.split()
        if self.name != "iis" or len(self.fields) <= len(default):
            return frame
        # Joined logs hold lines in IIS's default layout that lost their own `#Fields`. A visitor
        # cannot make a line that has fewer values than it should.
        stray = (F.size(parts) == len(default)) & text.rlike(_IIS_LINE)
        places = (f"${default.index(each) + 1}" if each in default else "-" for each in self.fields)
        moved = F.regexp_replace(text, " ".join(["([^ ]++)"] * len(default)), " ".join(places))
        return frame.withColumn("_parts", F.when(stray, F.split(moved, " ")).otherwise(parts))

    def _bare(self, value: Column) -> Column:
        if not self.quoted:
            return value
        inside = swap(F.substr(value, F.lit(2), F.length(value) - 2), '""', '"')
        return F.when(value.startswith('"') & value.endswith('"'), inside).otherwise(value)

    def _plus_as_space(self, field: str, value: Column) -> Column:
        if self.quoted or self.separator != " ":
            return value
        if field == "user_agent":
            # Crawlers put a real plus before their home page.
            spaced = swap(value, "+", " ")
            restored = swap(swap(spaced, "  http", " +http"), "( http", "(+http")
            return F.when(value.contains("+http"), restored).otherwise(spaced)
        if field == "cookie":
            return swap(value, ";+", "; ")
        return swap(value, "+", " ") if field == "forwarded" else value


def _cloudfront_text(field: str, value: Column) -> Column:
    """CloudFront percent-encodes values once more, and older logs encode a space twice."""
    if field in ("target", "referer"):
        once = F.regexp_replace(value, "%25([0-9A-Fa-f]{2})", "%$1")
        return F.when(value.contains("%25"), once).otherwise(value)
    spaced = swap(value, "%20", " ")
    rest = percent_decoded(swap(value, "%2520", " ") if field == "user_agent" else value)
    return F.when(spaced.contains("%"), rest).otherwise(spaced)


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
