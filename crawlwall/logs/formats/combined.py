"""Common and combined logs, with what people put in front of them and behind them.

[host] [forwarded, chain] peer - user [time] "request" status bytes ["referer" "agent" [more]]
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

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

_ADDRESS = re.compile(r"\d\.\d+\.\d+\.\d|::|(?:[0-9A-Fa-f]+:){7}")
_QUOTED_TAIL = re.compile(r' "(?!-?"|unknown")([^"]*)"')


@dataclass(frozen=True)
class Combined(Format):
    """What stands around the usual fields is judged per file, since one line cannot tell."""

    variant: str = "combined"
    host_in_front: bool = False
    chain_in_front: bool = False
    chain_behind: bool = False
    """As in nginx's stock `main` format."""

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
        if self.host_in_front:
            fields.add("host")
        return frozenset(fields)

    def read(
        self, lines: DataFrame, headers: tuple[str, ...]
    ) -> tuple[DataFrame, Mapping[str, Column]]:
        parts, head, outcome = F.col("_parts"), F.col("_head"), F.col("_outcome")
        frame = _split_on_quotes(lines)
        if self.host_in_front:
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
        # Where a line end was lost, the next line's start follows the agent's closing quote.
        whole &= (
            (F.size(parts) < 8) | F.get(parts, 6).startswith(" ") | ~F.get(parts, 6).endswith("] ")
        )
        reason = F.when(~F.coalesce(has_status & whole, F.lit(False)), Reason.UNRECOGNISED.value)
        reason = reason.when(self._has_two_peers(), Reason.SHIFTED.value)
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

    def _has_two_peers(self) -> Column:
        """In `a - x, b - - [`, either `a` sent an odd user name or `b` an odd forwarded header."""
        another = (
            r"[0-9A-Fa-f.:]{3,45}+ - " if self.chain_in_front else r", [0-9A-Fa-f.:]{3,45}+ - "
        )
        return (F.col("_between") > len(" - - [")) & after(F.col("_head"), " - ").rlike(another)

    def _addresses(self) -> dict[str, Column]:
        lead, parts = F.col("_lead"), F.col("_parts")
        chain = after(lead, " ") if self.host_in_front else lead
        in_front = F.when(chain.contains(" "), chain)
        behind = F.when(F.lit(self.chain_behind) & (F.get(parts, 6) == " "), F.get(parts, 7))
        fields = {"peer": after_last(lead, " "), "forwarded": F.coalesce(in_front, behind)}
        if self.host_in_front:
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
    own = F.when(between > len(" - ["), lead).otherwise(before(head, " "))
    return frame.withColumns({"_lead": own, "_between": between})


def recognise(sample: list[str], name: str | None) -> tuple[Format, int] | None:
    variants: Counter[str] = Counter()
    leads, behind = [], []
    for line in sample:
        plain = line.replace("\\\\", "").replace('\\"', "")
        middle = _MIDDLE.search(plain)
        if middle and " " in plain[: middle.start()] and not plain.startswith("{"):
            agent = _AGENT.match(plain, middle.end())
            variants[_variant(plain[agent.end() :]) if agent else "common"] += 1
            leads.append(_lead(plain[: middle.start()]))
            if agent and (quoted := _QUOTED_TAIL.match(plain, agent.end())):
                behind.append(bool(_ADDRESS.search(quoted[1])))
    if not variants and not name:
        return None
    hosts = _are_hosts([words for words in leads if len(words) > 1], len(leads))
    layout = Combined(
        name or variants.most_common(1)[0][0],
        host_in_front=hosts,
        chain_in_front=any(len(words) > 1 + hosts for words in leads),
        chain_behind=sum(behind) * 2 >= max(len(behind), 1),
    )
    return layout, len(leads)


def _variant(tail: str) -> str:
    return next((name for name, shape in _TAILS.items() if shape.match(tail)), "combined")


def _lead(head: str) -> list[str]:
    """The words before the identity and user fields."""
    if _HOST.fullmatch(head.partition(" ")[0]) and _NO_CHAIN.match(head):
        return head.split()[:3]
    return head.partition(" - ")[0].split()[: 1 if head.count(" ") == 2 else None]


def _are_hosts(leads: list[list[str]], lines: int) -> bool:
    """Most first words are names, or they are too few addresses to be those of visitors."""
    named = sum(1 for w in leads if _HOST.fullmatch(w[0]) and (len(w) == 2 or "." in w[0]))
    pairs = [words[0] for words in leads if len(words) == 2 and not words[0].endswith((",", '"'))]
    constant = len(pairs) == lines >= 20 and len(set(pairs)) <= 2 and "-" not in pairs
    return named * 2 > lines or constant
