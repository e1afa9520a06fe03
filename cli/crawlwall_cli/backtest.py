"""`crawlwall rules backtest`."""

from pathlib import Path
from typing import Annotated

import typer

from crawlwall.model.backtest import Backtest, Change, ChangedKey
from crawlwall.model.errors import UsageError
from crawlwall.model.policies import Scope
from crawlwall.model.scan import LogOptions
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

_SHOWN = 10
_RULES = "a rule file, a preset, `current` or a version such as v12"


def backtest(
    logs: Logs,
    after: Annotated[str, typer.Option(metavar="RULES", help=f"The rules to try: {_RULES}.")],
    before: Annotated[
        str, typer.Option(metavar="RULES", help="The rules to compare them with.")
    ] = "current",
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every change to this new file.")
    ] = None,
    format_name: FormatName = None,
    log_format: LogFormat = None,
    trusted_proxies: TrustedProxies = None,
    site: SiteName = None,
    master: Master = None,
) -> None:
    """Replay logs under two rule sets, and show who is newly stopped or released."""
    options = checked(
        LogOptions,
        logs=logs,
        format=format_name,
        log_format=log_format,
        trusted_proxies=trusted_proxies,
        site=site,
    )
    if csv and (csv.exists() or not csv.absolute().parent.is_dir()):
        raise UsageError(f"--csv takes a new file in an existing folder, which {csv} is not")
    with shown_progress() as progress:
        from crawlwall_jobs.backtest import run

        result = run(
            options, (before, after), load_settings(), progress, most=_SHOWN, csv=csv, master=master
        )
    _print(result)


def _print(result: Backtest) -> None:
    def clients(count: int, people: int) -> str:
        alike = f", {people:,} like {'a person' if people == 1 else 'people'}"
        return counted(count, "client") + (alike if count and result.shows_assets else "")

    for file in result.passed_over:
        warn(str(file))
    for label, side in (("Before", result.before), ("After", result.after)):
        say(
            f"{label}, {side.stamp}: {side.stopped:,} of {counted(side.kept, 'kept request')} "
            f"stopped, from {clients(side.clients, side.people)}"
        )
    if result.shows_assets:
        say("A client looks like a person if it loaded a page's assets.", style="dim")
    else:
        say("These logs show no assets, so they cannot tell who looks like a person.", style="dim")
    if result.changes.keys() <= {Change.NONE}:
        say("Nobody is newly stopped or released.", style="bold")
    for change, changed in result.changes.items():
        say()
        whom = clients(changed.clients, changed.people)
        say(f"{change.capitalize()}: {changed.keys:,} ({whom})", style="bold")
        if change is Change.NONE:
            continue
        for row in changed.worst:
            if row.scope is Scope.CLIENT:
                _print_key(row, f"{row.key} (like a person)" if row.people else row.key)
            else:
                _print_key(row, f"{row.scope} {row.key} ({clients(row.clients, row.people)})")
        if changed.keys > _SHOWN:
            say(f"  ... and {changed.keys - _SHOWN:,} more; --csv lists them all.")


def _print_key(row: ChangedKey, who: str) -> None:
    say(
        f"  {who} on {row.site}: {row.action} by {row.policy} at "
        f"{row.decided_at:%Y-%m-%d %H:%M:%S} UTC; stopped requests "
        f"{row.stopped_before:,} before, {row.stopped_after:,} after"
    )
    say(f"    {row.reason}", style="dim")
