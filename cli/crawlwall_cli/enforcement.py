"""`crawlwall mode`, `breaker`, `export` and `sync`: whether decisions reach the web servers."""

import sys
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.text import counted
from crawlwall_cli import ledger_options as options
from crawlwall_cli.ledger_options import Author, DryRun, Policies, Reason, Site, Yes
from crawlwall_cli.terminal import say, warn

if TYPE_CHECKING:
    from crawlwall.decisions.store import LedgerStore
    from crawlwall.decisions.switching import Preview


class Switch(StrEnum):
    OBSERVE = auto()
    ENFORCE = auto()


class Verdict(StrEnum):
    RELEASE = auto()
    DROP = auto()


class ListFormat(StrEnum):
    GEO = auto()
    CIDR = auto()


def mode(
    switch: Annotated[Switch | None, typer.Argument(help="Without it, show the modes.")] = None,
    site: Site = None,
    policies: Policies = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    reason: Reason = "",
    author: Author = None,
) -> None:
    """Show or switch which policies enforce on which sites. New ones observe."""
    from crawlwall.decisions import switching

    if dry_run and switch is not Switch.ENFORCE:
        raise UsageError("--dry-run goes with `mode enforce`")
    with options.opened() as ledger:
        if switch is None:
            _say_modes(ledger, site, policies or [])
            return
        if switch is Switch.OBSERVE:
            count = switching.observe(ledger, site, policies or [], options.who(author), reason)
            say(f"Observing: {counted(count, 'decision')} no longer enforced. Manual blocks stay.")
        else:
            selection = switching.to_enforce(ledger, site, policies or [])
            options.warn_if_unknown(ledger, site)
            say(f"Policies: {', '.join(selection.policies)}. One that is added later observes.")
            if selection.sites:
                say(f"Sites: {', '.join(selection.sites)}. One that appears later observes.")
            else:
                say("Sites: every site, also those that appear later.")
            say("What was observed under rules that have changed since is not taken over.")
            _ask(switching.preview(ledger, selection), yes, dry_run)
            count = switching.start_enforcing(ledger, selection, options.who(author), reason)
            say(f"Enforcing, with {counted(count, 'decision')} taken over from observing.")
        options.warn_unless_synced(ledger)


def breaker(
    verdict: Annotated[
        Verdict | None, typer.Argument(help="Enforce the held decisions, or lift them.")
    ] = None,
    site: Site = None,
    yes: Yes = False,
    reason: Reason = "",
    author: Author = None,
) -> None:
    """Show, release or drop the decisions that the breaker holds back."""
    from crawlwall.decisions import explain, switching

    with options.opened() as ledger:
        held = switching.held_on(ledger, site)
        if not any(explain.active_decisions(ledger, held, 1).counts.values()):
            say("The breaker holds nothing back.")
        elif verdict is None:
            _say_preview(switching.preview(ledger, held))
            say("The breaker holds them, and all new ones there, until one of:")
            say("  crawlwall breaker release    they are crawlers: enforce them")
            say("  crawlwall breaker drop       they are not: lift them, once the rule is fixed")
        elif verdict is Verdict.RELEASE:
            _say_preview(switching.preview(ledger, held))
            options.confirm("Enforce them?", yes)
            count = switching.release(ledger, held, options.who(author), reason)
            say(f"Released {counted(count, 'decision')}.")
            options.warn_unless_synced(ledger)
        else:
            count = switching.drop(ledger, held, options.who(author), reason)
            say(f"Dropped {counted(count, 'decision')}.")


def export(
    layout: Annotated[
        ListFormat, typer.Option("--format", help="For nginx's geo block, or one range a line.")
    ] = ListFormat.GEO,
    out: Annotated[Path | None, typer.Option(help="Replace this file. By default print.")] = None,
    site: Site = None,
    actions: Annotated[
        list[str] | None,
        typer.Option("--action", help="Only block, challenge or throttle. May be repeated."),
    ] = None,
) -> None:
    """Write the addresses that are stopped now, for servers without Lua."""
    from crawlwall.decisions import export as lists
    from crawlwall.model.policies import Action

    if unknown := set(actions or []) - set(Action):
        raise UsageError(f"{min(unknown)!r} is not an action; there are {', '.join(Action)}")
    with options.opened() as ledger:
        ranges = lists.enforced_ranges(ledger, site, [Action(name) for name in actions or []])
        if set(actions or Action) != {Action.BLOCK} and (n := lists.groups_left_out(ledger, site)):
            warn(f"The list leaves out {counted(n, 'group')}: only nginx's Lua can tell those.")
        options.warn_if_unknown(ledger, site)
    lines = lists.as_geo(ranges) if layout is ListFormat.GEO else lists.as_cidr(ranges)
    if out is None:
        sys.stdout.writelines(lines)
    else:
        lists.write_atomically(out, lines)


def sync(
    once: Annotated[bool, typer.Option("--once", help="Update Redis, and end.")] = False,
) -> None:
    """Keep Redis equal to the ledger and the rules, and serve Prometheus metrics."""
    import logging

    from crawlwall.decisions.metrics import Metrics
    from crawlwall.decisions.sync import Sync

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("crawlwall").setLevel(logging.INFO)
    with options.opened() as ledger:
        keeper = Sync(ledger)
        if once:
            if not keeper.step():
                raise CrawlwallError("another process is rebuilding Redis; try again")
            return
        try:
            keeper.run(Metrics(ledger, keeper).serve)
        except KeyboardInterrupt:
            return


def _say_modes(ledger: LedgerStore, site: str | None, policies: list[str]) -> None:
    from crawlwall.decisions.switching import mode_table
    from crawlwall.model.decisions import EVERY_SITE
    from crawlwall_cli.decision_text import say_table

    rows = [
        ("any other" if name == EVERY_SITE else name, policy, current)
        for name, modes in mode_table(ledger, site, policies).items()
        for policy, current in modes.items()
    ]
    say_table(("Site", "Policy", "Mode"), rows)


def _say_preview(preview: Preview) -> None:
    from crawlwall_cli.decision_text import say_decisions

    if not preview.counts:
        say("Nobody would be stopped at once.")
    for site, count in preview.counts.items():
        clients = counted(preview.clients.get(site, 0), "recent client")
        say(f"{counted(count, 'decision')} would take effect on {site}, which has {clients}.")
    say_decisions(preview.examples, sum(preview.counts.values()))


def _ask(preview: Preview, yes: bool, dry_run: bool) -> None:
    _say_preview(preview)
    if preview.implausible:
        say("That is an implausible share of the clients: a rule may be catching people.", "red")
    if dry_run:
        raise typer.Exit
    if preview.implausible and not yes and not options.has_terminal():
        raise CrawlwallError("nothing was switched; add --yes to stop so many")
    options.confirm("Enforce?", yes)
