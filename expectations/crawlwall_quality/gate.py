"""The quality gate. Importing this module loads Great Expectations, which takes seconds."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from crawlwall.model.quality import Check, Problem, QualityResult, SourceProfile
from crawlwall_quality.checks import CHECKS, figures
from crawlwall_quality.data_docs import write_data_docs
from crawlwall_quality.validation import Evaluation, evaluate

EVERY_SOURCE = "every source"
_COLUMNS = list(figures(SourceProfile(source="", format="", lines=0)))


def check(profiles: Sequence[SourceProfile], docs: Path) -> QualityResult:
    """Run every check on every source, and write the Data Docs into the folder `docs`."""
    rows = [figures(profile) for profile in profiles]
    evaluations = evaluate(pd.DataFrame(rows, columns=_COLUMNS, dtype="int64"), CHECKS)
    result = QualityResult(
        checks=[
            Check(
                name=evaluation.definition.name,
                description=evaluation.definition.description,
                passed=evaluation.passed,
                closes_gate=evaluation.closes_gate,
            )
            for evaluation in evaluations
        ],
        problems=[
            Problem(source=source, check=e.definition.name, message=text, closes_gate=e.closes_gate)
            for e in evaluations
            for source, text in _messages(e, profiles, rows)
        ],
    )
    write_data_docs(docs, result, evaluations, profiles)
    return result


def _messages(
    evaluation: Evaluation, profiles: Sequence[SourceProfile], rows: Sequence[Mapping[str, int]]
) -> list[tuple[str, str]]:
    definition = evaluation.definition
    if evaluation.fault:
        message = (
            f"The check {definition.name} could not run ({evaluation.fault}). Reinstall Crawlwall "
            "to get a version of Great Expectations that it supports; if that fails, report it."
        )
        return [(EVERY_SOURCE, message)]
    return [(profiles[i].source, definition.message.format(**rows[i])) for i in evaluation.failing]
