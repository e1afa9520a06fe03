"""The command that makes the daily reports without Airflow."""

from datetime import datetime
from typing import Annotated

import typer

from crawlwall.settings import load_settings
from crawlwall_cli.lake import Master
from crawlwall_cli.terminal import say

_DAY = ["%Y-%m-%d"]


def report(
    first: Annotated[
        datetime | None,
        typer.Argument(formats=_DAY, metavar="[FIRST]", help="A day to make again."),
    ] = None,
    last: Annotated[
        datetime | None,
        typer.Argument(formats=_DAY, metavar="[LAST]", help="And those up to this one."),
    ] = None,
    master: Master = None,
) -> None:
    """Make the reports of the days that have new requests."""
    from crawlwall_jobs.reports import days_between, run

    settings = load_settings()
    again = days_between(first.date() if first else None, last.date() if last else None, settings)
    for line in run.report(settings, again, master):
        say(line)
