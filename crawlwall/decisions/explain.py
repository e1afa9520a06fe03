"""Looking decisions up: why an address is stopped, what is active, and who changed what."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from crawlwall.decisions import groups, rows, sparing
from crawlwall.decisions.keys import Target
from crawlwall.decisions.protection import Protection
from crawlwall.decisions.rows import Selection, d
from crawlwall.decisions.sites import site_named
from crawlwall.decisions.store import LedgerStore, moment
from crawlwall.decisions.tables import audit
from crawlwall.model.base import Data
from crawlwall.model.decisions import EVERY_SITE, Change, Decision, State, on_site
from crawlwall.model.durations import format_instant
from crawlwall.model.errors import CrawlwallError


class Explained(Decision):
    active: bool
    enforced: bool
    """nginx refuses the address because of it now."""
    overruled: str | None = None
    """Why the address is allowed in spite of it."""
    group: str | None = None
    """The requests that make up its group, in words."""
    lifted_by: Change | None = None
    """Only `why` looks it up."""


class Explanation(Data):
    address: str
    """Or a group's key."""
    stopped: bool
    protections: list[str]
    decisions: list[Explained]
    """The one asked for, those active on the address and its networks, then the last to end."""
    groups: int = 0
    """Enforced decisions on groups that the address's requests may fall under all the same."""


class Listing(NamedTuple):
    counts: dict[State, int]
    newest: list[Explained]


def why(ledger: LedgerStore, text: str, site: str | None = None, ended: int = 5) -> Explanation:
    """From an address, a range, a group or a reference, with at most so many `ended` decisions."""
    now = moment()
    with ledger.reading() as connection:
        in_force = ledger.in_force(connection)
        name = site_named(connection, in_force.rules, site)
        reference = rows.as_reference(text)
        asked = [by_reference(connection, reference)] if reference else []
        subject = asked[0].key if asked else text.strip()
        sites = [] if name == EVERY_SITE else [name, EVERY_SITE]
        keys, protections, in_groups = [subject], [], 0
        if not groups.is_group(subject):
            target = Target.parse(subject)
            subject, keys = str(target), [target.key, *target.networks(rows.prefixes(connection))]
            protections = list(_protections(in_force.protection, target, name, now))
            if not protections:
                protections, in_groups = _among_groups(connection, target.key, sites, now)
        theirs = d.key.in_(keys) & d.site.in_(sites) if sites else d.key.in_(keys)
        active = Selection().at(now)
        current = rows.newest(connection, theirs & active, None, "by_key")
        found = asked + [each for each in current if each not in asked]
        found += rows.newest(connection, theirs & ~active, 0 if asked else ended, "by_key")
        changes = audit.c.id.in_([each.change for each in found if each.state is State.LIFTED])
        lifts = {row.id: row._asdict() for row in connection.execute(select(audit).where(changes))}
    explained = [_explained(each, subject, name, in_force.protection, now) for each in found]
    for place, each in enumerate(explained):
        if each.state is State.LIFTED and each.change in lifts:
            explained[place] = each.model_copy(update={"lifted_by": Change(**lifts[each.change])})
    return Explanation(
        address=subject,
        stopped=any(each.enforced for each in explained),
        protections=protections,
        decisions=explained,
        groups=in_groups,
    )


def active_decisions(ledger: LedgerStore, selection: Selection, limit: int) -> Listing:
    now = moment()
    with ledger.reading() as connection:
        counts = rows.counts(connection, selection, now)
        # A few are found by their state and sorted. Of many, the newest are soon met by time.
        index = "by_time" if sum(counts.values()) > 20_000 else "by_state"
        found = rows.newest(connection, selection.at(now), limit, index)
        protection = ledger.in_force(connection).protection
    explained = [_explained(each, each.key, EVERY_SITE, protection, now) for each in found]
    return Listing(counts, explained)


def audit_trail(ledger: LedgerStore, limit: int, *, routine: bool = False) -> list[Change]:
    """Newest first. With `routine`, the jobs' batches of decisions too."""
    query = select(audit).order_by(audit.c.id.desc()).limit(limit)
    with ledger.reading() as connection:
        found = connection.execute(query if routine else query.where(~audit.c.routine))
        return [Change(**row) for row in found.mappings()]


def by_reference(connection: Connection, reference: str) -> Decision:
    if found := rows.newest(connection, d.reference == reference, 1, "by_reference"):
        return found[0]
    raise CrawlwallError(f"no decision has the reference {reference}; it may be past its retention")


def _among_groups(
    connection: Connection, key: str, sites: list[str], now: datetime
) -> tuple[list[str], int]:
    """Where a client is spared, in words, and how many groups are stopped elsewhere."""
    periods = sparing.periods_of(connection, key, now)
    spared = [
        f"spared from decisions on groups {on_site(site)} until {format_instant(until)}, "
        "as it behaved like a person"
        for site, until in periods.items()
        if site in (sites or [site])
    ]
    stopping = Selection([State.ENFORCED], sites).at(now) & d.site.not_in(periods)
    return spared, len(rows.on_groups(connection, stopping))


def _explained(
    decision: Decision, cidr: str, site: str, protection: Protection, now: datetime
) -> Explained:
    cover = protection.cover(cidr, site if decision.site == EVERY_SITE else decision.site, now)
    active = decision.is_active(now)
    return Explained(
        **dict(decision),
        active=active,
        enforced=active and decision.state is State.ENFORCED and not cover,
        overruled=cover.why if cover and active else None,
        group=groups.described(decision),
    )


def _protections(protection: Protection, target: Target, site: str, now: datetime) -> Iterator[str]:
    for cover in protection.covering(target.cidr):
        sites = cover.exemption.sites if cover.exemption else ()
        if cover.holds(sites[0] if sites and site == EVERY_SITE else site, now):
            yield cover.why
