"""Common and combined logs, with what people put in front of them and behind them.

[host] [forwarded, chain] peer - user [time] "request" status bytes ["referer" "agent" [more]]
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.columns import after, after_last, before, swap
from crawlwall.logs.formats import clf
from crawlwall.logs.formats.base import Format
from crawlwall.model.lines import Reason

NAMES = ("combined", "common", "ingress-nginx", "traefik")

_MIDDLE = re.compile(rf' \[{clf.TIME_SHAPE}\] "[^"]*" (?:\d{{1,3}}|-) (?:\d+|-)(?= |$)')
_AGENT = re.compile(r' "[^"]*" "[^"]*"')
_TAILS = {
    "ingress-nginx": re.compile(r" \d+ [\d.]+ \[[^\]]*\] .* [^ ]+$"),
    "traefik": re.compile(r' \d+ (?:"[^"]*"|-) (?:"[^"]*"|-) \d+ms$'),
}
_HOST = re.compile(r"(?![\d.]+(?::\d+)?$)[\w.-]+(?::\d+)?")
_NO_CHAIN = re.compile(r"^([^ ]++) - ([^ ]++ - )")

Lead = Literal["peer", "host", "forwarded"]


@dataclass(frozen=True)
class Combined(Format):
    variant: str = "combined"
    lead: Lead = "peer"
    """What stands first. One line cannot tell: a host may be an address too."""

    @property
    def name(self) -> str:
        return self.variant

    @property
    def provides(self) -> frozenset[str]:
        fields = {"time", "peer", "forwarded", "method", "target", "protocol", "status", "bytes"}
        if self.variant != "common":
            fields |= {"referer", "user_agent"}
        if self.variant == "ingress-nginx":
            fields.add("request_id")
        if self.lead == "host":
            fields.add("host")
        return frozenset(fields)

    def read(
        self, lines: DataFrame, headers: tuple[str, ...]
    ) -> tuple[DataFrame, Mapping[str, Column]]:
        parts, head, outcome = F.col("_parts"), F.col("_head"), F.col("_outcome")
        frame = _split_on_quotes(lines)
        if self.lead == "host":
            # Between host and peer, a dash is a forwarded header that was not sent.
            frame = frame.withColumn("_head", F.regexp_replace(head, _NO_CHAIN.pattern, "$1 $2"))
        frame = frame.withColumns(
            {
                "_outcome": F.trim(F.substring_index(F.get(parts, 2), " ", 3)),
                "_referer": F.get(parts, 3),
                "_agent": F.get(parts, 5),
            }
        )
        frame, time = clf.with_time(frame, after_last(head, "["))
        frame, request = clf.with_request(frame, F.get(parts, 1))
        frame = _with_lead(frame).withColumns(
            {
                "_target": request["target"],
                "_status": before(outcome, " ").try_cast("int"),
                "_size": after_last(outcome, " "),
            }
        )
        status, size = F.col("_status"), F.col("_size")
        has_status = status.between(0, 999) | outcome.startswith("- ")
        # An open quote in the referer or agent: the line was cut.
        whole = ~F.size(parts).isin(4, 6) & (F.octet_length(size) < F.octet_length(outcome))
        reason = F.when(~F.coalesce(has_status & whole, F.lit(False)), Reason.UNRECOGNISED.value)
        if self.lead != "peer":
            # A user name or forwarded header that holds " - " gives two readings of the peer.
            reason = reason.when(F.size(F.split(head, " - ")) > 2, Reason.SHIFTED.value)
        fields = {
            **request,
            **self._addresses(),
            "time": time,
            "target": _unescaped("_target"),
            "status": status,
            "bytes": F.when(size != "-", size.try_cast("bigint")),
            "referer": _unescaped("_referer"),
            "user_agent": _unescaped("_agent"),
            "reason": reason,
        }
        if self.variant == "ingress-nginx":
            last = after_last(F.col("text"), " ")
            fields["request_id"] = F.when(F.octet_length(last) >= 16, last)
        return frame, fields

    def _addresses(self) -> dict[str, Column]:
        lead, parts = F.col("_lead"), F.col("_parts")
        chain = after(lead, " ") if self.lead == "host" else lead
        in_front = F.when(chain.contains(" "), chain)
        # nginx's stock `main` format ends with the forwarded header.
        behind = F.when(F.get(parts, 6) == " ", F.get(parts, 7))
        fields = {"peer": after_last(lead, " "), "forwarded": F.coalesce(in_front, behind)}
        if self.lead == "host":
            fields["host"] = F.when(lead.contains(" "), before(lead, " "))
        return fields


def _unescaped(name: str) -> Column:
    return F.when(F.col("plain"), F.col(name)).otherwise(clf.unescaped(F.col(name)))


def _split_on_quotes(lines: DataFrame) -> DataFrame:
    """`_head` ends with the time, and `_parts[1]` is the request line."""
    text, line, head = F.col("text"), F.col("_line"), F.col("_head")
    frame = lines.withColumn("_line", F.when(F.col("plain"), text).otherwise(clf.hex_escaped(text)))
    frame = frame.withColumn("_head", before(line, '] "'))
    # Quotes before the time surround a forwarded chain, or are Apache's empty user name.
    bare_head = swap(head, '"', "")
    unquoted = F.concat(bare_head, F.substr(line, F.length(head) + 1))
    quoted = head.contains('"')
    return frame.withColumns(
        {
            "_parts": F.split(F.when(quoted, unquoted).otherwise(line), '"'),
            "_head": F.when(quoted, bare_head).otherwise(head),
        }
    )


def _with_lead(frame: DataFrame) -> DataFrame:
    """`_lead` is all that stands before the identity and user fields."""
    head, lead = F.col("_head"), F.col("_lead")
    frame = frame.withColumn("_lead", before(head, " - "))
    between = F.octet_length(head) - F.octet_length(lead) - F.octet_length(F.col("_stamp"))
    identity_is_dash = between > len(" - [")
    return frame.withColumn("_lead", F.when(identity_is_dash, lead).otherwise(before(head, " ")))


def recognise(sample: list[str], name: str | None) -> tuple[Format, int] | None:
    variants: Counter[str] = Counter()
    leads: Counter[Lead] = Counter()
    for line in sample:
        plain = line.replace("\\\\", "").replace('\\"', "")
        middle = _MIDDLE.search(plain)
        if middle and " " in plain[: middle.start()] and not plain.startswith("{"):
            variants[_variant(plain[middle.end() :])] += 1
            leads[_lead(plain[: middle.start()])] += 1
    if not variants and not name:
        return None
    fitting = variants.total()
    lead: Lead = "peer"
    if leads["host"] * 2 > fitting:
        lead = "host"
    elif leads["peer"] < fitting:
        lead = "forwarded"
    return Combined(name or variants.most_common(1)[0][0], lead), fitting


def _variant(tail: str) -> str:
    agent = _AGENT.match(tail)
    if not agent:
        return "common"
    rest = tail[agent.end() :]
    return next((name for name, shape in _TAILS.items() if shape.match(rest)), "combined")


def _lead(head: str) -> Lead:
    if _HOST.fullmatch(head.partition(" ")[0]) and _NO_CHAIN.match(head):
        return "host"
    words = head.partition(" - ")[0].split()
    if len(words) < 2 or head.count(" ") == 2:
        return "peer"
    named = _HOST.fullmatch(words[0]) and (len(words) == 2 or "." in words[0])
    return "host" if named else "forwarded"
