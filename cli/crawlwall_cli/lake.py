"""The commands that fill, tend and query the lake."""

import sys
from typing import Annotated

import typer

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import printable
from crawlwall.settings import load_settings
from crawlwall_cli.terminal import out, say, warn

app = typer.Typer(no_args_is_help=True, help="Fill, tend and query the lake.")

Master = Annotated[str | None, typer.Option(help="The Spark master. The default is this machine.")]

_SHOWN_ROWS = 100


@app.command()
def ingest(master: Master = None) -> None:
    """Store what is new in Kafka, and run the quality gate on it."""
    from crawlwall_jobs import ingest as job
    from crawlwall_jobs.ingest.wording import described

    settings = load_settings()
    for line in described(job.ingest(settings, master=master)):
        say(line)
    results = [run.quality for run in job.validate(settings) if run.quality]
    for problem in (problem for result in results for problem in result.problems):
        warn(f"{'Failed' if problem.closes_gate else 'Alarm'}: {problem}")
    if not all(result.passed for result in results):
        raise CrawlwallError(
            "the quality gate failed: those sources are stored, but lead to no decision"
        )


@app.command()
def maintain(master: Master = None) -> None:
    """Copy the decisions, remove what is past its retention, and compact."""
    from crawlwall_jobs.maintenance.run import maintain

    for line in maintain(load_settings(), master):
        say(line)


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="A query in Spark SQL. Nothing may be changed.")],
    master: Master = None,
) -> None:
    """Query requests, quarantine, indicators and decisions: a table here, or CSV when piped."""
    from rich.table import Table

    from crawlwall_jobs.query import answered, as_text, print_csv

    with answered(query, load_settings(), master) as answer:
        if not out.is_terminal:
            print_csv(answer, sys.stdout.buffer)
            return
        table, rows = Table(box=None), as_text(answer).take(_SHOWN_ROWS + 1)
        for name in answer.columns:
            table.add_column(printable(name), overflow="fold")
    for row in rows[:_SHOWN_ROWS]:
        table.add_row(*(printable(cell or "") for cell in row))
    out.print(table, soft_wrap=False)
    if len(rows) > _SHOWN_ROWS:
        warn(
            f"Only the first {_SHOWN_ROWS} rows are shown. Redirect the output to get all, as CSV."
        )
