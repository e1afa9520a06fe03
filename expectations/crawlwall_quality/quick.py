"""The same checks in plain Python, for callers that cannot wait for Great Expectations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from crawlwall.model.quality import QualityResult, SourceProfile
from crawlwall_quality.checks import AT_MOST, EQUAL, WITHIN_ALLOWANCE
from crawlwall_quality.judging import Evaluation, Subjects, judge, sources

_Row = Mapping[str, int]


def check(profiles: Sequence[SourceProfile]) -> QualityResult:
    """Judge a batch of messages, however small. Ask the result whether it `withholds` a source."""
    return judge(evaluate, sources(profiles, streamed=True))


def evaluate(subjects: Subjects) -> list[Evaluation]:
    return [
        Evaluation(
            definition,
            failing=[
                n
                for n, row in enumerate(subjects.rows)
                if not _MEANINGS[definition.expectation](row, **definition.arguments)
            ],
        )
        for definition in subjects.definitions
    ]


def _at_most(row: _Row, column: str, max_value: int) -> bool:
    return row[column] <= max_value


def _greater(row: _Row, *, or_equal: bool, **columns: Any) -> bool:
    return row[columns["column_A"]] > row[columns["column_B"]] - or_equal


def _equal(row: _Row, **columns: Any) -> bool:
    return row[columns["column_A"]] == row[columns["column_B"]]


_MEANINGS: dict[str, Callable[..., bool]] = {
    AT_MOST: _at_most,
    WITHIN_ALLOWANCE: _greater,
    EQUAL: _equal,
}
