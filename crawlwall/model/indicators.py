"""The catalogue of indicators. Adding one is one entry here."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Kind(StrEnum):
    """How a window's observations become a number."""

    COUNT = auto()
    DISTINCT = auto()
    SMALLEST_GAP = auto()
    SHORT_GAPS = auto()


@dataclass(frozen=True)
class Series:
    """What to observe of each request, as SQL over a cleaned request's columns.

    A request is observed when `when` holds and, if there is a `value`, that is not null.
    """

    name: str
    when: str = "true"
    value: str | None = None


@dataclass(frozen=True)
class Indicator:
    name: str
    kind: Kind
    series: Series
    phrase: str
    """How a decision's reason words a value; `%s` stands for it."""
    needs: frozenset[str] = frozenset()
    """Log fields without which there is no evidence, so that the indicator is null."""
    of_network: bool = False
    """Measured on the key's whole address block."""

    @property
    def falls(self) -> bool:
        """More requests can only lower it. All other indicators can only rise."""
        return self.kind is Kind.SMALLEST_GAP


_ALL = Series("all")
_CRITICAL = Series("critical", when="critical")

INDICATORS = {
    indicator.name: indicator
    for indicator in (
        Indicator("requests", Kind.COUNT, _ALL, "%s requests"),
        Indicator(
            "network_requests", Kind.COUNT, _ALL, "%s requests from its network", of_network=True
        ),
        Indicator("critical_requests", Kind.COUNT, _CRITICAL, "%s requests to critical pages"),
        Indicator(
            "user_agents",
            Kind.DISTINCT,
            Series("agents", value="user_agent"),
            "%s user agents",
            needs=frozenset({"user_agent"}),
        ),
        Indicator(
            "distinct_queries",
            Kind.DISTINCT,
            Series("queries", value="query"),
            "%s different queries",
        ),
        Indicator(
            "critical_sessions",
            Kind.DISTINCT,
            Series("sessions", when="critical", value="session"),
            "%s sessions on critical pages",
            needs=frozenset({"cookie"}),
        ),
        Indicator(
            "min_critical_gap_ms",
            Kind.SMALLEST_GAP,
            _CRITICAL,
            "%s ms between two critical requests",
        ),
        Indicator(
            "short_critical_gaps",
            Kind.SHORT_GAPS,
            _CRITICAL,
            "%s short gaps between critical requests",
        ),
        Indicator(
            "distinct_pages", Kind.DISTINCT, Series("pages", value="path"), "%s different pages"
        ),
        Indicator(
            "direct_pages",
            Kind.DISTINCT,
            Series("direct", when="direct", value="target"),
            "%s different pages without a referer",
            needs=frozenset({"referer"}),
        ),
        Indicator(
            "referring_pages",
            Kind.DISTINCT,
            Series("referers", value="referer"),
            "links followed from %s different pages",
            needs=frozenset({"referer"}),
        ),
        Indicator(
            "missing_pages",
            Kind.DISTINCT,
            Series("missing", when="status = 404", value="path"),
            "%s different pages that do not exist",
            needs=frozenset({"status"}),
        ),
        Indicator(
            "offender_requests",
            Kind.COUNT,
            Series("offences", when="known_offender"),
            "%s requests from a known offender's address",
        ),
    )
}
