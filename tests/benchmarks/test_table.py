from pathlib import Path

import pytest

from benchmarks.bench import Log, Run
from benchmarks.process import Cost
from benchmarks.table import Row, render

RUN = Run(Log(Path("a.log"), lines=1_000_000, size=220_000_000), Cost(10, 3_000_000_000))


@pytest.mark.parametrize(
    ("targets", "met"),
    [
        ({"at_least": 2, "at_most": 2, "within_gb": 3}, True),
        ({"at_least": 2.01}, False),
        ({"at_most": 1.99}, False),
        ({"at_least": 2, "within_gb": 2.9}, False),
    ],
)
def test_a_row_is_met_when_all_its_targets_are(targets, met):
    assert Row("scan", RUN, 2.0, **targets).met is met


def test_a_missed_target_stands_out():
    line = render([Row("scan", RUN, 1.5, "theirs", at_least=2)]).splitlines()[-1]
    assert line == (
        "| scan | 1,000,000 | 10.0 | 100,000 | 22.0 | 3,000 | 1.50× theirs | at least 2× | **no** |"
    )
