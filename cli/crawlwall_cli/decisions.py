"""The commands that read and change decisions."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.text import counted
from crawlwall_cli import ledger_options as options
from crawlwall_cli.ledger_options import Author, DryRun, Json, Limit, Policies, Reason, Site, Yes
from crawlwall_cli.terminal import say

if TYPE_CHECKING:
    from crawlwall.decisions.rows import Selection
    from crawlwall.decisions.store import LedgerStore

Address = Annotated[str, typer.Argument(metavar="ADDRESS", help="An address or a CIDR range.")]
RuleSets = Annotated[
    list[str] | None,
    typer.Option("--rule-set", help="Only those made under this version. May be repeated."),
]
Since = Annotated[
    str | None, typer.Option(help="Only those made since: 10m, or 2030-01-31T18:00:00Z.")
]
Before = Annotated[str | None, typer.Option(help="Only those made before.")]

_LOOKUP = typer.Argument(
    metavar="ADDRESS|REFERENCE", help="A range or a group too. Refusals show a reference."
)


def why(subject: Annotated[str, _LOOKUP], site: Site = None, as_json: Json = False) -> None:
    """Say whether an address is stopped, by which rule, and on what evidence."""
    from crawlwall.decisions import explain
    from crawlwall_cli.decision_text import say_explanation, say_json

    with options.opened() as ledger:
        explanation = explain.why(ledger, subject, site)
        options.warn_if_unknown(ledger, site)
    (say_json if as_json else say_explanation)(explanation)


def block(
    address: Address,
    duration: Annotated[str, typer.Option("--duration", "--for", help="How long.")] = "4h",
    site: Site = None,
    reason: Reason = "",
    author: Author = None,
) -> None:
    """Block an address or a range, in any mode, and by default on every site."""
    from crawlwall.decisions import manual
    from crawlwall.model.decisions import on_site
    from crawlwall.model.durations import format_instant

    length = options.duration_of(duration)
    with options.opened() as ledger:
        made, extended = manual.block(ledger, address, length, site, options.who(author), reason)
        until = format_instant(made.until)
        say(f"Blocked {made.key} {on_site(made.site)} until {until}. Reference {made.reference}")
        if extended:
            say(f"It was stopped until {format_instant(extended.until)}; the later end holds.")
        options.warn_if_unknown(ledger, site)
        options.warn_unless_synced(ledger)


def unblock(
    subject: Annotated[str | None, _LOOKUP] = None,
    site: Site = None,
    policies: Policies = None,
    rule_sets: RuleSets = None,
    since: Since = None,
    before: Before = None,
    everything: Annotated[
        bool, typer.Option("--all", help="In bulk: every automatic decision.")
    ] = False,
    by_hand: Annotated[bool, typer.Option("--manual", help="In bulk: manual blocks too.")] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    reason: Reason = "",
    author: Author = None,
) -> None:
    """Lift the decisions on an address, or many at once. Their evidence cannot block again."""
    from crawlwall.decisions import manual

    in_bulk = policies or rule_sets or since or before or everything
    if subject and (by_hand or dry_run):
        raise UsageError("--manual and --dry-run are for lifting in bulk; `why` shows an address")
    if (subject is None) != bool(in_bulk):
        raise UsageError(
            "give an address or a reference, or else lift in bulk with --policy, --rule-set, "
            "--since, --before or --all"
        )
    with options.opened() as ledger:
        if subject is not None:
            _unblock_one(ledger, subject, site, options.who(author), reason)
            return
        selection = _selection(ledger, site, policies, rule_sets, since, before)
        selection = replace(selection, manual=by_hand)
        if not say_selected(ledger, selection):
            say(f"No {'' if by_hand else 'automatic '}decision {selection} is active.")
        elif not dry_run:
            options.confirm("Lift them?", yes)
            count = manual.lift(ledger, selection, options.who(author), reason)
            say(f"Lifted {counted(count, 'decision')}.")
            options.warn_unless_synced(ledger)


def allow(
    address: Address,
    duration: Annotated[
        str | None, typer.Option("--duration", "--for", help="How long. By default for ever.")
    ] = None,
    site: Site = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the exemption back.")] = False,
    reason: Reason = "",
    author: Author = None,
) -> None:
    """Exempt an address or a range in the rules. That wins over any block."""
    from crawlwall.decisions import manual

    if remove and duration is not None:
        raise UsageError("give --remove or --duration, not both")
    length = None if duration is None else options.duration_of(duration)
    with options.opened() as ledger:
        if remove:
            what, version = manual.disallow(ledger, address, site, options.who(author), reason)
        else:
            what, version = manual.allow(ledger, address, length, site, options.who(author), reason)
        say(f"{'No longer allowed:' if remove else 'Allowed'} {what}, in rules {version.stamp}.")
        options.warn_if_unknown(ledger, site)
        options.warn_unless_synced(ledger)


def decisions(
    site: Site = None,
    policies: Policies = None,
    rule_sets: RuleSets = None,
    since: Since = None,
    before: Before = None,
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """List the active decisions, newest first."""
    from crawlwall.decisions.explain import active_decisions
    from crawlwall.model.decisions import EVERY_SITE
    from crawlwall_cli.decision_text import say_decisions, say_json

    with options.opened() as ledger:
        selection = _selection(ledger, site, policies, rule_sets, since, before)
        if selection.sites:
            selection = replace(selection, sites=[*selection.sites, EVERY_SITE])
        counts, newest = active_decisions(ledger, selection, limit)
    if as_json:
        say_json(newest)
    else:
        say(f"Active: {', '.join(f'{count:,} {state}' for state, count in counts.items())}.")
        say_decisions(newest, sum(counts.values()))


def audit(
    routine: Annotated[bool, typer.Option("--all", help="With the jobs' decisions.")] = False,
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """List who changed decisions, exemptions and modes, newest first."""
    from crawlwall.decisions.explain import audit_trail
    from crawlwall.model.durations import format_instant
    from crawlwall_cli.decision_text import say_json

    with options.opened() as ledger:
        changes = audit_trail(ledger, limit, routine=routine)
    if as_json:
        say_json(changes)
        return
    for each in changes:
        reason = f" ({each.why})" if each.why else ""
        say(f"{format_instant(each.changed_at)}  {each.author}: {each.verb} {each.what}{reason}")


def say_selected(ledger: LedgerStore, selection: Selection) -> int:
    """Show the newest of the decisions, and give the number of all."""
    from crawlwall.decisions.explain import active_decisions
    from crawlwall_cli.decision_text import say_decisions

    counts, newest = active_decisions(ledger, selection, 20)
    if total := sum(counts.values()):
        say(f"{counted(total, 'active decision')} {selection}:")
        say_decisions(newest, total)
    return total


def _unblock_one(
    ledger: LedgerStore, subject: str, site: str | None, author: str, reason: str
) -> None:
    from crawlwall.decisions import manual
    from crawlwall.model.decisions import on_site

    count, remaining = manual.unblock(ledger, subject, site, author, reason)
    say(f"Lifted {counted(count, 'decision')}." if count else f"Nothing to lift on {subject}.")
    options.warn_if_unknown(ledger, site)
    if count:
        options.warn_unless_synced(ledger)
    if remaining:
        lines = [
            f"  crawlwall unblock {each.reference}    lifts the {each.action} of the "
            f"{each.scope} {each.key} {on_site(each.site)}"
            for each in remaining
        ]
        alone = "  crawlwall allow ADDRESS --for 1d    frees one address alone"
        raise CrawlwallError("\n".join(["it is still stopped. Either:", *lines, alone]))


def _selection(
    ledger: LedgerStore,
    site: str | None,
    policies: list[str] | None,
    rule_sets: list[str] | None,
    since: str | None,
    before: str | None,
) -> Selection:
    from crawlwall.decisions.rows import Selection
    from crawlwall.decisions.sites import only
    from crawlwall.rules.files import version_number

    for name in (*(policies or []), *(rule_sets or [])):
        if not name.isprintable():
            raise UsageError(f"{name[:60]!r} is not the name of a policy or a version")
    options.warn_if_unknown(ledger, site)
    return Selection(
        sites=only(ledger, site),
        policies=policies or [],
        rule_sets=[f"v{n}" if (n := version_number(text)) else text for text in rule_sets or []],
        since=options.instant_of(since),
        before=options.instant_of(before),
    )
