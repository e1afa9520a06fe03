"""What the quality gate found, run by run and over time."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import AwareDatetime

from crawlwall.lake import run_history
from crawlwall_console import charts
from crawlwall_console.page import Page
from crawlwall_console.spans import SPANS, Last

router = APIRouter()

_RUNS = 20
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC) for year in (2000, 9000))

Before = Annotated[AwareDatetime | None, Query(gt=_EARLIEST, lt=_LATEST)]


@router.get("/quality")
def quality(
    page: Page, last: Last = Last.DAY, before: Before = None, failed: bool = False
) -> Response:
    span = SPANS[last]
    starts = span.starts()
    with page.database.connect() as connection:
        runs = run_history.latest(connection, _RUNS + 1, before, failed=failed)
        counts = run_history.outcomes(connection, starts[0], span.step, span.steps)
        rejects = run_history.rejects(connection, starts[0])
        examples = run_history.examples(connection)
    totals = [sum(step) for step in zip(*counts.values(), strict=True)]
    shares = [
        total and 100 * part / total
        for part, total in zip(counts["quarantined"], totals, strict=True)
    ]
    labels = list(map(span.label, starts))
    return page.render(
        "quality.html",
        last=last,
        failed=failed,
        runs=runs[:_RUNS],
        older=runs[_RUNS:] and runs[_RUNS - 1].started_at.isoformat(),
        volume=any(totals) and charts.bars(labels, counts, width=560, height=200),
        share=any(shares) and charts.bars(labels, {"%": shares}, width=560, height=200),
        rejects=rejects,
        examples=examples,
    )
