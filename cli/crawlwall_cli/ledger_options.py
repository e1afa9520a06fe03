"""What the commands on decisions share: options, the open ledger, and asking before a change."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall_cli.terminal import warn

if TYPE_CHECKING:
    from crawlwall.decisions.store import LedgerStore

Site = Annotated[str | None, typer.Option(help="A site's name, or one of its hosts.")]
Policies = Annotated[
    list[str] | None, typer.Option("--policy", help="Only this policy. May be repeated.")
]
Reason = Annotated[str, typer.Option(help="Why, for the audit trail.", show_default=False)]
Author = Annotated[str | None, typer.Option(help="Who, for the record. By default your login.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show who is affected; change nothing.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option(min=1, max=10_000, help="How many to list.")]


@contextmanager
def opened() -> Iterator[LedgerStore]:
    from crawlwall.decisions.store import LedgerStore
    from crawlwall.settings import load_settings

    with closing(LedgerStore.open(load_settings())) as ledger:
        yield ledger


def warn_unless_synced(ledger: LedgerStore) -> None:
    from crawlwall.decisions.edges import sync_is_running

    try:
        if not sync_is_running(ledger.redis):
            warn("`crawlwall sync` is not running, so nginx may not learn of this until it is.")
    except CrawlwallError as error:
        warn(f"This is stored, and reaches nginx once Redis is back. {error}")


def warn_if_unknown(ledger: LedgerStore, site: str | None) -> None:
    from crawlwall.decisions.sites import is_unknown

    if is_unknown(ledger, site):
        warn(f"No request of a site {site} has been seen. `crawlwall mode` lists the sites.")


def who(author: str | None) -> str:
    try:
        return getpass.getuser() if author is None else author
    except KeyError, OSError:
        raise UsageError("this account has no name, so give --author") from None


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def confirm(question: str, yes: bool) -> None:
    """Without a terminal there is nobody to ask, and the command does what it was told."""
    if not yes and has_terminal():
        typer.confirm(question, abort=True)


def duration_of(text: str) -> timedelta:
    from crawlwall.model.durations import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise UsageError(str(error)) from None


def instant_of(text: str | None) -> datetime | None:
    """A time with its zone, or how long ago."""
    from crawlwall.model.durations import parse_instant

    if text is None:
        return None
    if "-" not in text:
        return datetime.now(UTC) - duration_of(text)
    try:
        return parse_instant(text)
    except ValueError as error:
        raise UsageError(str(error)) from None
