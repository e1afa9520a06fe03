"""The checks on stored indicators. Nothing is scored from a window that fails one."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta

from crawlwall.model.durations import format_duration, from_epoch_ms
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.policies import Scope
from crawlwall_quality.checks import AT_MOST, EQUAL, Definition
from crawlwall_quality.judging import Subjects

_MOST_LISTED = 5

CHECKS = (
    Definition(
        "one_row_a_key",
        "A window has one row for each site and key",
        EQUAL,
        {"column_A": "rows", "column_B": "keys"},
        "{rows:,} rows are stored for {keys:,} keys.",
    ),
    Definition(
        "requests_accounted",
        "A window's rows add up to the lake's requests in it",
        EQUAL,
        {"column_A": "requests", "column_B": "expected"},
        "The rows count {requests:,} requests, where the lake has {expected:,}.",
    ),
    Definition(
        "values_possible",
        "No count exceeds the key's requests or its network's, and no gap the window",
        AT_MOST,
        {"column": "impossible", "max_value": 0},
        "Rows with an impossible value: {impossible:,}.",
    ),
)


@dataclass(frozen=True)
class Figures:
    expected: int
    """Requests in the window, counted apart from the indicators."""
    rows: int = 0
    keys: int = 0
    requests: int = 0
    impossible: int = 0


@dataclass(frozen=True)
class WindowProfile:
    scope: Scope
    length: timedelta
    start_ms: int
    figures: Figures

    def __str__(self) -> str:
        start = f"{from_epoch_ms(self.start_ms):%Y-%m-%d %H:%M:%S} UTC"
        return f"{self.scope.value} window of {format_duration(self.length)} from {start}"


def validate(windows: Sequence[WindowProfile]) -> None:
    """By Great Expectations, on one row of figures a window. Raises CrawlwallError."""
    if not windows:
        return
    from crawlwall_quality.gate import validated

    rows = [asdict(window.figures) for window in windows]
    result = validated(Subjects("window", list(map(str, windows)), rows, CHECKS))
    if not result.passed:
        causes = " ".join(map(str, result.failures[:_MOST_LISTED]))
        raise CrawlwallError(
            f"the stored indicators are wrong, so nothing was scored. {causes} "
            "If it happens again, it is a fault in Crawlwall: report it."
        )
