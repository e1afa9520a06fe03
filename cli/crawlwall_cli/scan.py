"""`crawlwall scan`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from crawlwall.model.scan import ScanOptions
from crawlwall.model.summary import Summary
from crawlwall.model.text import counted
from crawlwall.settings import load_settings
from crawlwall_cli.log_options import (
    FormatName,
    LogFormat,
    Logs,
    Master,
    SiteName,
    TrustedProxies,
    checked,
)
from crawlwall_cli.progress import shown_progress
from crawlwall_cli.terminal import say, warn

_MOST_NOTICES = 5


def scan(
    logs: Logs,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or an earlier scan's to replace.")
    ],
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="web (the default) or airline.")
    ] = None,
    rules: Annotated[
        str | None,
        typer.Option(metavar="RULES", help="A rule file, or `current` or a version in the store."),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="Every policy's window, such as 6s. Limits stay."),
    ] = None,
    slide: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="The step between windows, such as 2s.")
    ] = None,
    format_name: FormatName = None,
    log_format: LogFormat = None,
    trusted_proxies: TrustedProxies = None,
    site: SiteName = None,
    master: Master = None,
    indicators: Annotated[
        bool, typer.Option("--indicators", help="Also write every indicator of every window.")
    ] = False,
    verdicts: Annotated[
        bool, typer.Option("--verdicts", help="Also write what nginx would do with each request.")
    ] = False,
) -> None:
    """Find the crawlers in access logs, and write a report. Nothing is enforced."""
    options = checked(
        ScanOptions,
        logs=logs,
        out=out,
        preset=preset,
        rules=rules,
        window=window,
        slide=slide,
        format=format_name,
        log_format=log_format,
        trusted_proxies=trusted_proxies,
        site=site,
        indicators=indicators,
        verdicts=verdicts,
    )
    with shown_progress() as progress:
        from crawlwall_jobs.scan.run import run

        summary = run(options, load_settings(), progress, master)
    _print_summary(summary)
    say(f"Report: {out.expanduser().absolute() / 'report.html'}")
    if not summary.quality.passed:
        raise typer.Exit(1)


def _print_summary(summary: Summary) -> None:
    from crawlwall.reports.unjudged import unjudged

    say(
        f"{counted(summary.lines, 'line')} in {counted(len(summary.sources), 'file')}: "
        f"{summary.kept:,} kept, {summary.filtered:,} filtered, "
        f"{summary.quarantined:,} quarantined, {summary.duplicates:,} duplicates, "
        f"{summary.skipped:,} skipped."
    )
    _notices(summary.passed_over)
    _notices([problem for problem in summary.quality.problems if not problem.closes_gate])
    if not summary.quality.passed:
        warn("The quality gate failed, so no decision was issued.", style="bold red")
        _notices(summary.quality.failures, style="red")
        return
    if (blind := unjudged(summary)) and blind.noticeable:
        warn(f"{blind.headline}: {blind.cause}. {blind.fix}")
    if not summary.decisions:
        say("No crawler crossed a limit.", style="bold")
        return
    say(
        f"{counted(summary.decisions, 'decision')} on {counted(summary.decided_keys, 'crawler')} "
        f"would have stopped {summary.stopped:,} of the kept requests "
        f"({summary.stopped / summary.kept:.1%}).",
        style="bold",
    )


def _notices(messages: Sequence[object], style: str = "yellow") -> None:
    for message in messages[:_MOST_NOTICES]:
        warn(str(message), style)
    if len(messages) > _MOST_NOTICES:
        warn(f"... and {len(messages) - _MOST_NOTICES:,} more, which the report lists.", style)
