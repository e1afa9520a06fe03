"""Starting and ending enforcement: by a switch of mode, or by releasing the breaker.

Both look first and act second, so that a person can be asked in between.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection, select

from crawlwall.decisions import breaker, rows
from crawlwall.decisions.modes import Modes
from crawlwall.decisions.rows import Selection, d
from crawlwall.decisions.sites import known_sites, only, site_named
from crawlwall.decisions.standing import standing
from crawlwall.decisions.store import InForce, LedgerStore, Transaction, moment
from crawlwall.model.decisions import EVERY_SITE, Decision, Mode, State
from crawlwall.model.errors import UsageError
from crawlwall.model.policies import Action
from crawlwall.model.rule_set import enabled
from crawlwall.model.text import counted
from crawlwall.rules.files import version_number
from crawlwall.rules.store import versions
from crawlwall.rules.store.tables import modes

_STRENGTHS = {action.value: action.strength for action in Action}


@dataclass(frozen=True)
class Preview:
    """Who would be stopped at once."""

    selection: Selection
    counts: dict[str, int]
    """Decisions, by site."""
    clients: dict[str, int]
    """Recent clients, by site."""
    implausible: bool
    """The breaker would not have let so many through."""
    examples: list[Decision]


def mode_table(
    ledger: LedgerStore, site: str | None = None, policies: Sequence[str] = ()
) -> dict[str, dict[str, Mode]]:
    """By site and policy. The site `*` stands for all that are not listed."""
    named = only(ledger, site)
    with ledger.reading() as connection:
        rules, current = ledger.in_force(connection).rules, Modes(connection)
        _check_policies(policies, [policy.name for policy in enabled(rules.policies)])
        return {
            name: {
                policy.name: current.of(name, policy.name)
                for policy in enabled(rules.policies)
                if name in (policy.sites or [name]) and policy.name in (policies or [policy.name])
            }
            for name in named or [*sorted(known_sites(connection, rules)), EVERY_SITE]
        }


def to_enforce(
    ledger: LedgerStore, site: str | None = None, policies: Sequence[str] = ()
) -> Selection:
    """By default today's policies on today's sites, or on every site if none is known yet."""
    with ledger.reading() as connection:
        rules = ledger.in_force(connection).rules
        known = sorted(known_sites(connection, rules)) if site is None else []
        sites = known or [site_named(connection, rules, site)]
    names = [policy.name for policy in enabled(rules.policies)]
    _check_policies(policies, names)
    if not names:
        raise UsageError("the rules have no enabled policy, so there is nothing to enforce")
    return Selection([State.OBSERVED], [] if EVERY_SITE in sites else sites, policies or names)


def held_on(ledger: LedgerStore, site: str | None = None) -> Selection:
    return replace(breaker.HELD, sites=only(ledger, site))


def preview(ledger: LedgerStore, selection: Selection, examples: int = 20) -> Preview:
    with ledger.reading() as connection:
        waiting = _waiting(ledger, connection, selection, moment())
        counts, clients = Counter(waiting.values()), breaker.recent_clients(connection)
        implausible = any(
            count > breaker.most_stopped(clients.get(site, 0), ledger.settings)
            for site, count in counts.items()
        )
        newest = rows.load(connection, sorted(waiting, reverse=True)[:examples])
    return Preview(selection, dict(counts), clients, implausible, newest)


def start_enforcing(ledger: LedgerStore, selection: Selection, author: str, why: str = "") -> int:
    """Takes what `to_enforce` gave. Returns how many active decisions are enforced by it."""
    with ledger.writing(author, why) as transaction:
        _set_mode(transaction, selection, Mode.ENFORCE)
        count = len(_promote(ledger, transaction, selection))
        transaction.audit("mode", f"enforce {selection}: {counted(count, 'decision')}")
    return count


def enforce(ledger: LedgerStore, site: str | None, author: str, why: str = "") -> int:
    """Every current policy, without asking."""
    return start_enforcing(ledger, to_enforce(ledger, site), author, why)


def observe(
    ledger: LedgerStore, site: str | None, policies: Sequence[str], author: str, why: str = ""
) -> int:
    """By default all policies everywhere. Returns how many decisions are no longer enforced."""
    with ledger.writing(author, why) as transaction:
        connection = transaction.connection
        rules = ledger.in_force(connection).rules
        name, names = site_named(connection, rules, site), [p.name for p in rules.policies]
        _check_policies(policies, names)
        if name != EVERY_SITE and name not in (known := known_sites(connection, rules)):
            # After a slip of the finger, nobody must believe that enforcement has stopped.
            listing = ", ".join(sorted(known)[:20]) or "none yet"
            raise UsageError(f"no site {name} is known; the sites are: {listing}")
        sites = [] if name == EVERY_SITE else [name]
        selection = Selection([State.ENFORCED], sites, policies, manual=False)
        _set_mode(transaction, replace(selection, policies=policies or names), Mode.OBSERVE)
        count, _ = (
            transaction.update(each.at(transaction.now), state=State.OBSERVED.value)
            for each in (selection, replace(selection, states=[State.HELD]))
        )
        breaker.start_afresh(transaction, sites or known_sites(connection, rules))
        transaction.audit("mode", f"observe {selection}: {counted(count, 'decision')}")
    return count


def release(ledger: LedgerStore, held: Selection, author: str, why: str = "") -> int:
    """Enforce the decisions that the breaker holds."""
    with ledger.writing(author, why) as transaction:
        promoted = _promote(ledger, transaction, held)
        # Those left over are on keys that were stopped or exempted meanwhile.
        transaction.update(held.at(transaction.now), state=State.OBSERVED.value)
        breaker.start_afresh(transaction, set(promoted.values()))
        transaction.audit("release", f"{counted(len(promoted), 'held decision')} {held}")
    return len(promoted)


def drop(ledger: LedgerStore, held: Selection, author: str, why: str = "") -> int:
    """Lift the decisions that the breaker holds. It trips again if as many are found again."""
    with ledger.writing(author, why) as transaction:
        count = transaction.lift(held.at(transaction.now))
        transaction.audit("drop", f"{counted(count, 'held decision')} {held}")
    return count


def _check_policies(policies: Sequence[str], names: Sequence[str]) -> None:
    if unknown := [name for name in policies if name not in names]:
        raise UsageError(f"no policy {unknown[0]!r} is in force; there are: {', '.join(names)}")


def _set_mode(transaction: Transaction, selection: Selection, mode: Mode) -> None:
    replaced = modes.delete().where(modes.c.policy.in_(selection.policies))
    transaction.connection.execute(
        replaced.where(modes.c.site.in_(selection.sites)) if selection.sites else replaced
    )
    entries = [
        {"site": site, "policy": policy, "mode": mode.value}
        for site in selection.sites or [EVERY_SITE]
        for policy in set(selection.policies)
    ]
    if entries:
        transaction.connection.execute(modes.insert(), entries)


def _waiting(
    ledger: LedgerStore, connection: Connection, selection: Selection, now: datetime
) -> dict[int, str]:
    """The ids and sites of the decisions to enforce: one for a key, if it has none in force."""
    keys = select(d.site, d.scope, d.key)
    wanted = keys.add_columns(d.id, d.action, d.until, d.policy, d.rule_set)
    found = connection.execute(rows.using(wanted.where(selection.at(now)), "by_state")).all()
    in_force = ledger.in_force(connection)
    # Observing is for tuning, so a rule that was corrected since may well have found people.
    if State.OBSERVED in selection.states:
        stamps = {row.rule_set for row in found}
        sound = {stamp: _standing_of(connection, stamp, in_force) for stamp in stamps}
        found = [row for row in found if row.policy in sound[row.rule_set]]
    enforced = rows.using(keys, "by_key").where(Selection([State.ENFORCED]).at(now))
    taken = {
        tuple(row)
        for some in rows.chunks(row[2] for row in found)
        for row in connection.execute(enforced.where(d.key.in_(some)))
    }
    protection, waiting = in_force.protection, {}
    for site, scope, key, number, *_ in sorted(
        found, key=lambda row: (_STRENGTHS[row.action], row.until), reverse=True
    ):
        if (site, scope, key) not in taken and not protection.cover(key, site, now):
            taken.add((site, scope, key))
            waiting[number] = site
    return waiting


def _standing_of(connection: Connection, stamp: str, in_force: InForce) -> set[str]:
    number, earlier = version_number(stamp), in_force.rules
    if number is not None and number < in_force.version.number:
        earlier = versions.load(connection, versions.find(connection, number))
    return standing(earlier, in_force.rules)


def _promote(ledger: LedgerStore, transaction: Transaction, selection: Selection) -> dict[int, str]:
    waiting = _waiting(ledger, transaction.connection, selection, transaction.now)
    for ids in rows.chunks(sorted(waiting)):
        transaction.update(d.id.in_(ids), state=State.ENFORCED.value)
    return waiting
