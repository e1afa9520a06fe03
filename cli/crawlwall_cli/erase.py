"""The commands that erase a person, and list the erasures."""

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from crawlwall.model.errors import UsageError
from crawlwall.model.text import counted
from crawlwall.settings import load_settings
from crawlwall_cli.lake import Master
from crawlwall_cli.ledger_options import Author, Reason, who
from crawlwall_cli.terminal import say, warn

if TYPE_CHECKING:
    from crawlwall_jobs.erasure.run import Found


def erase(
    address: Annotated[
        str | None, typer.Argument(help="A client's address. IPv6 stands for its /64.")
    ] = None,
    user: Annotated[str | None, typer.Option(help="The value of a user cookie.")] = None,
    contact: Annotated[
        str | None, typer.Option(help="An e-mail address, a phone number or an ID number.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Erase. It cannot be undone.")] = False,
    reason: Reason = "",
    author: Author = None,
    master: Master = None,
) -> None:
    """Show what is stored of one person, and with --apply remove it.

    A value of - is read from standard input, which keeps it out of the shell's history.
    """
    from crawlwall.rules.store.editor import signed
    from crawlwall.rules.store.store import prepare_store
    from crawlwall_jobs.erasure.person import Kind, Person

    choices = {Kind.ADDRESS: address, Kind.USER: user, Kind.CONTACT: contact}
    given = [(kind, text) for kind, text in choices.items() if text is not None]
    if len(given) != 1:
        raise UsageError("give one of an address, --user and --contact")
    ((kind, text),) = given
    person = Person.parse(kind, sys.stdin.read(2**16) if text == "-" else text)
    signature, settings = signed(who(author), reason), load_settings()
    # An outage shows before Spark starts.
    prepare_store(settings)

    from crawlwall.lake.lake import open_lake
    from crawlwall_jobs.erasure import run
    from crawlwall_jobs.session import spark_session

    with (
        spark_session(settings, master, connectors=True) as spark,
        open_lake(spark, settings) as lake,
    ):
        if apply:
            found = run.erase(lake, settings, person, *signature)
        else:
            found = run.survey(lake, settings, person)
    _tell(found)


def erasures() -> None:
    """List the erasures. The record does not say whom they were about."""
    from crawlwall.lake.erasures import history
    from crawlwall.model.durations import format_instant
    from crawlwall.rules.store.database import Database
    from crawlwall.rules.store.store import prepare_store

    settings = load_settings()
    prepare_store(settings)
    with closing(Database.at(settings.database_url())) as database:
        entries = history(database)
    for each in entries:
        state = counted(sum(each.removed.values()), "row") if each.finished else "NOT FINISHED"
        head = f"{each.id}  {format_instant(each.at)}  {each.kind}  by {each.author}"
        say(f"{head}  {state}  {each.why}".rstrip())
        _list(each.removed)
    if not entries:
        say("Nobody has been erased.")


def _tell(found: Found) -> None:
    done = found.erasure is not None
    if any(found.counts.values()):
        say(f"Erasure {found.erasure} removed:" if done else "This would remove:")
        _list(found.counts)
    else:
        say(f"Erasure {found.erasure} found no rows." if done else "No rows were found.")
    if found.active:
        say(f"That {'ended' if done else 'ends'} {counted(found.active, 'active decision')}.")
    if found.in_rules:
        warn("The rules name this person too, and stay as they are: see `crawlwall rules export`.")
    if done:
        say("Their earlier traffic will not be stored again. New traffic will.")
    else:
        say("Nothing was changed. Add --apply to erase, old snapshots included.")


def _list(counts: dict[str, int]) -> None:
    for place, count in counts.items():
        if count:
            say(f"{count:>10,}  {place}")
