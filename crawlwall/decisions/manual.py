"""What a person does by hand: block, lift and allow."""

from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy import Connection, select

from crawlwall.decisions import explain, rows
from crawlwall.decisions.groups import is_group
from crawlwall.decisions.keys import Target
from crawlwall.decisions.rows import Selection, d
from crawlwall.decisions.sites import only, site_named
from crawlwall.decisions.store import LedgerStore, moment
from crawlwall.model.addresses import canonical_range
from crawlwall.model.decisions import EVERY_SITE, Decision, State, on_site
from crawlwall.model.durations import format_instant
from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.policies import Action, Scope
from crawlwall.model.rule_set import Exemption
from crawlwall.model.spans import Spans, span_of
from crawlwall.model.text import counted
from crawlwall.rules.notices import Notices
from crawlwall.rules.store.database import OutageError
from crawlwall.rules.store.editor import signed
from crawlwall.rules.store.versions import Version

WIDEST = {4: 8, 6: 16}
_ALLOWED = "allow-"
"""Starts the name of each exemption that `allow` makes."""


class Blocked(NamedTuple):
    decision: Decision
    extended: Decision | None


class Unblocked(NamedTuple):
    lifted: int
    remaining: list[explain.Explained]
    """What still stops the address: decisions on its networks, or for every site."""


class Published(NamedTuple):
    what: str
    version: Version


def block(
    ledger: LedgerStore, text: str, duration: timedelta, site: str | None, author: str, why: str
) -> Blocked:
    """Enforced in any mode. It takes the place of the key's decision, and never ends sooner."""
    target = Target.parse(text)
    if target.network.prefixlen < (widest := WIDEST[target.network.version]):
        raise UsageError(f"{target} is too wide: a blocked range is at most a /{widest}")
    with ledger.writing(author, why) as transaction:
        connection, now = transaction.connection, transaction.now
        in_force = ledger.in_force(connection)
        name = site_named(connection, in_force.rules, site)
        if cover := in_force.protection.cover(target.cidr, name, now):
            raise CrawlwallError(f"{target} cannot be blocked: it is {cover.why}")
        stopping = Selection([State.ENFORCED]).at(now) & (d.key == target.key)
        own = stopping & (d.site == name) & (d.scope == target.scope.value)
        before = next(iter(rows.newest(connection, own, 1, "by_key")), None)
        decision = Decision(
            reference=rows.new_reference(),
            site=name,
            scope=target.scope,
            key=target.key,
            action=Action.BLOCK,
            state=State.ENFORCED,
            origin="manual",
            decided_at=now,
            until=max(now + duration, before.until if before else now),
            reason=transaction.why or "Blocked by hand.",
            author=transaction.author,
            change=transaction.change,
        )
        if before and before.origin == "manual" and why.strip() in ("", before.reason):
            decision = before.model_copy(update={"until": decision.until})
            transaction.update(d.reference == before.reference, until=decision.until)
        else:
            if before:
                transaction.lift(d.reference == before.reference)
            rows.insert(connection, [decision])
        until = format_instant(decision.until)
        transaction.audit(
            "block", f"{target.key} {on_site(name)} until {until}: {decision.reference}"
        )
    return Blocked(decision, before)


def unblock(ledger: LedgerStore, text: str, site: str | None, author: str, why: str) -> Unblocked:
    """Lift all decisions on an address, a group or within a range, or the one with a reference."""
    with ledger.writing(author, why) as transaction:
        connection = transaction.connection
        name = site_named(connection, ledger.in_force(connection).rules, site)
        active = Selection(sites=[] if name == EVERY_SITE else [name]).at(transaction.now)
        if reference := rows.as_reference(text):
            decision = explain.by_reference(connection, reference)
            text, site, what = decision.key, decision.site, f"{decision.key} ({reference})"
            count = transaction.lift(active & (d.reference == reference))
            if count:
                # Or a later switch to enforcing would stop the key again, on evidence as old.
                sites = [] if site == EVERY_SITE else [decision.site]
                waiting = Selection([State.OBSERVED, State.HELD], sites).at(transaction.now)
                count += transaction.lift(waiting & (d.key == decision.key))
        elif is_group(text.strip()):
            what = f"{text.strip()} {on_site(name)}"
            count = transaction.lift(active & (d.key == text.strip()))
        else:
            target = Target.parse(text)
            what, ids = f"{target.key} {on_site(name)}", _within(connection, target, active)
            count = sum(transaction.lift(d.id.in_(some)) for some in rows.chunks(ids))
        if count:
            transaction.audit("unblock", f"{what}: {counted(count, 'decision')}")
    remaining = explain.why(ledger, text, site, ended=0).decisions
    return Unblocked(count, [decision for decision in remaining if decision.enforced])


def lift(ledger: LedgerStore, selection: Selection, author: str, why: str) -> int:
    with ledger.writing(author, why) as transaction:
        if count := transaction.lift(selection.at(transaction.now)):
            transaction.audit("unblock", f"{counted(count, 'decision')} {selection}")
    return count


def allow(
    ledger: LedgerStore,
    text: str,
    duration: timedelta | None,
    site: str | None,
    author: str,
    why: str,
) -> Published:
    """Publish an exemption. Decisions on the address stay in the ledger, and have no effect."""
    name, cidr, sites = _allowance(ledger, text, site)
    author, why = signed(author, why)
    # Rounded up, as an expiry is kept to the second.
    expires = duration and moment() + duration + timedelta(milliseconds=999)
    reason = why or f"Allowed by {author}"
    try:
        entry = Exemption(name=name, reason=reason, ranges=(cidr,), sites=sites, expires=expires)
    except ValidationError as error:
        fault = error.errors()[-1]
        cause = ": ".join([*map(str, fault["loc"][:1]), fault["msg"].removeprefix("Value error, ")])
        raise UsageError(f"{cidr} cannot be allowed: {cause}") from None
    until = f" until {format_instant(entry.expires)}" if entry.expires else ""
    what = f"{cidr} {on_site(*sites)}{until}"
    return _publish(ledger, name, entry, "allow", what, author, why)


def disallow(ledger: LedgerStore, text: str, site: str | None, author: str, why: str) -> Published:
    """Remove an exemption that `allow` made."""
    name, cidr, sites = _allowance(ledger, text, site)
    with ledger.reading() as connection:
        in_force = ledger.in_force(connection)
    if all(entry.name != name for entry in in_force.rules.exemptions):
        others = "".join(f"; it is {cover.why}" for cover in in_force.protection.covering(cidr))
        raise CrawlwallError(f"`crawlwall allow` has not exempted {cidr} {on_site(*sites)}{others}")
    return _publish(ledger, name, None, "disallow", f"{cidr} {on_site(*sites)}", author, why)


def _allowance(
    ledger: LedgerStore, text: str, site: str | None
) -> tuple[str, str, tuple[str, ...]]:
    """The exemption's name, range and sites. An IPv6 address without a length is its /64."""
    target = Target.parse(text)
    cidr = target.cidr if "/" in text else canonical_range(target.key)
    sites = tuple(only(ledger, site))
    return "-".join([_ALLOWED + cidr.replace("/", "_"), *sites])[:100], cidr, sites


def _publish(
    ledger: LedgerStore,
    name: str,
    entry: Exemption | None,
    verb: str,
    what: str,
    author: str,
    why: str,
) -> Published:
    with ledger.rule_store.editing() as editor, ledger.writing(author, why) as transaction:
        present = ledger.in_force(transaction.connection).rules.exemptions
        expired = [
            each.name
            for each in present
            if each.name.startswith(_ALLOWED) and each.expires and each.expires <= transaction.now
        ]
        note = f"{verb} {what}"
        outcome = editor.exempt([entry] if entry else [], [name, *expired], author, note)
        if outcome.changes:
            transaction.audit(verb, f"{what}: rules {outcome.version.stamp}")
    with suppress(OutageError):
        Notices(ledger.redis).announce(outcome.version.number)
    return Published(what, outcome.version)


def _within(connection: Connection, target: Target, active: rows.Condition) -> list[int]:
    near = d.key == target.key
    if target.scope is Scope.NETWORK:
        # The parts of an address that the whole range shares. Zeros may be left out in IPv6.
        separator, bits = (".", 8) if target.network.version == 4 else (":", 16)
        parts = target.key.split(separator)[: min(target.network.prefixlen // bits, 3)]
        near = d.key.startswith(separator.join(parts).partition("::")[0].rstrip(":"))
    inside = Spans([span_of(target.key)])
    query = select(d.id, d.key).where(near, active, d.scope != Scope.GROUP.value)
    found = connection.execute(rows.using(query, "by_key"))
    return [number for number, key in found if inside.covers(span_of(key))]
