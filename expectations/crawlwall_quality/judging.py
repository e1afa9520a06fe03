"""From evaluated checks to a result, whatever evaluated them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from crawlwall.model.quality import EVERY_SOURCE, Check, Problem, QualityResult, SourceProfile
from crawlwall_quality.checks import CHECKS, Definition, figures


@dataclass(frozen=True)
class Subjects:
    """Things of one kind, a row of figures for each, and the checks on those rows."""

    kind: str
    names: Sequence[str]
    rows: Sequence[Mapping[str, int]]
    definitions: Sequence[Definition]
    streamed: bool = True


@dataclass(frozen=True)
class Evaluation:
    definition: Definition
    statement: str = ""
    """The expectation as Great Expectations words it."""
    failing: Sequence[int] = ()
    """The rows that do not meet it."""
    fault: str | None = None
    """Why it has no result for every row."""


def sources(profiles: Sequence[SourceProfile], *, streamed: bool) -> Subjects:
    rows = [figures(profile, streamed=streamed) for profile in profiles]
    return Subjects("source", [profile.source for profile in profiles], rows, CHECKS, streamed)


def judge(
    evaluate: Callable[[Subjects], Sequence[Evaluation]],
    *kinds: Subjects,
    gx_version: str | None = None,
) -> QualityResult:
    result = QualityResult(checks=[], problems=[], gx_version=gx_version)
    for subjects in kinds:
        for evaluation in evaluate(subjects):
            definition, fault = evaluation.definition, evaluation.fault
            closes_gate, judged = definition.closes_gate or bool(fault), len(subjects.rows)
            found = _messages(evaluation, subjects)
            result.problems += [
                Problem(source=name, check=definition.name, message=text, closes_gate=closes_gate)
                for name, text in found
            ]
            result.checks.append(
                Check(
                    name=definition.name,
                    description=definition.description,
                    passed=not found,
                    closes_gate=closes_gate,
                    statement=evaluation.statement,
                    subject=subjects.kind,
                    judged=0 if fault else judged,
                    met=0 if fault else judged - len(found),
                )
            )
    return result


def _messages(evaluation: Evaluation, subjects: Subjects) -> list[tuple[str, str]]:
    definition = evaluation.definition
    if evaluation.fault:
        message = (
            f"The check {definition.name} could not run ({evaluation.fault}). Reinstall Crawlwall "
            "to get a version of Great Expectations that it supports; if that fails, report it."
        )
        return [(EVERY_SOURCE, message)]
    advice = definition.for_streams if subjects.streamed else definition.for_files
    template = f"{definition.message} {advice}".strip()
    return [(subjects.names[n], template.format(**subjects.rows[n])) for n in evaluation.failing]
