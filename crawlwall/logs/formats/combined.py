"""Common and combined logs, with what people put in front of them and behind them.

[host] [forwarded, chain] peer - user [time] "request" status bytes ["referer" "agent" [more]]
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
from polars import Series

from crawlwall.logs.columns import (
    after_last,
    amended,
    cases,
    cut,
    first_of,
    has,
    number,
    only,
    pieces,
)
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
_LONGEST_ID = 256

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

    def read(self, text: Series, headers: tuple[str, ...]) -> Mapping[str, Series]:
        line = clf.hex_escaped(text)
        line = amended(line, ~line.str.contains(r'^[^"]*\] "'), _with_bare_head)
        head, request, outcome, referer, between, agent, rest, last = pieces(line, '"', 8)
        head = head.str.strip_suffix("] ")
        if self.host_in_front:
            # Between host and peer, a dash is a forwarded header that was not sent.
            head = amended(head, head.str.contains("^[^ ]+ - [^ ]+ - "), _without_dash)
        stamp = after_last(head, "[")
        lead, shifted = self._lead(head, stamp)
        nothing, logged_status, size = pieces(outcome, " ", 3)
        status = number(logged_status, pl.Int32())
        has_status = status.is_between(0, 999) | (logged_status == "-")
        # An open quote in the referer or agent: the line was cut.
        is_open = (referer.is_not_null() & between.is_null()) | (
            agent.is_not_null() & rest.is_null()
        )
        # Where a line end was lost, the next line's start follows the agent's closing quote.
        runs_on = last.is_not_null() & ~rest.str.starts_with(" ") & rest.str.ends_with("] ")
        whole = has_status & (nothing == "") & (size != "") & ~is_open & ~runs_on
        fields = clf.request(request)
        fields |= {
            **self._addresses(lead, only(rest == " ", last)),
            "time": clf.local_time(stamp),
            "target": clf.unescaped(fields["target"]),
            "status": status,
            "bytes": number(size, pl.Int64()),
            "referer": clf.unescaped(referer),
            "user_agent": clf.unescaped(agent),
            "reason": cases(
                (~whole.fill_null(False), Reason.UNRECOGNISED), (shifted, Reason.SHIFTED)
            ),
        }
        if self.variant == "ingress-nginx":
            word = after_last(text.str.tail(_LONGEST_ID), " ")
            fields["request_id"] = only(word.str.len_bytes() >= 16, word)
        return fields

    def _lead(self, head: Series, stamp: Series) -> tuple[Series, Series]:
        """All that stands before the identity and user fields, and whether that is in doubt.

        In `a - x, b - - [`, either `a` sent an odd user name or `b` an odd forwarded header.
        """
        lead, rest = cut(head, " - ")
        names = rest.str.len_bytes().cast(pl.Int32) - stamp.str.len_bytes()
        unusual = ~(names > len("[")).fill_null(False)
        lead = cut(only(unusual, head), " ")[0].fill_null(lead)
        another = f"{'' if self.chain_in_front else ', '}[0-9A-Fa-f.:]{{3}}[0-9A-Fa-f.:]* - "
        return lead, only(names > len("- ["), rest).str.contains(another)

    def _addresses(self, lead: Series, behind: Series) -> dict[str, Series]:
        several = only(has(lead, " "), lead)
        host, rest = cut(several, " ")
        chain = only(has(rest, " "), rest) if self.host_in_front else several
        fields = {
            "peer": after_last(several, " ").fill_null(lead),
            "forwarded": first_of(chain, behind) if self.chain_behind else chain,
        }
        return fields | {"host": host} if self.host_in_front else fields


def _with_bare_head(line: str) -> str:
    """Quotes before the time surround a forwarded chain, or are Apache's empty user name."""
    head, end, rest = line.partition('] "')
    return head.replace('"', "") + end + rest


def _without_dash(head: str) -> str:
    return _NO_CHAIN.sub(r"\1 \2", head)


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
