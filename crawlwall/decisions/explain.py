"""Looking decisions up: why an address is stopped, what is active, and who changed what."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from crawlwall.decisions import rows
from crawlwall.decisions.keys import Target
from crawlwall.decisions.protection import Protection
from crawlwall.decisions.rows import Condition, Selection, d
from crawlwall.decisions.sites import site_named
from crawlwall.decisions.store import LedgerStore, moment
from crawlwall.decisions.tables import audit
from crawlwall.model.base import Data
from crawlwall.model.decisions import EVERY_SITE, Change, Decision, State
from crawlwall.model.errors import CrawlwallError


class Explained(Decision):
    active: bool
    enforced: bool
    """nginx refuses the address because of it now."""
    overruled: str | None = None
    """Why the address is allowed in spite of it."""


class Explanation(Data):
    address: str
    stopped: bool
    protections: list[str]
    decisions: list[Explained]
    """The one asked for, those active on the address and its networks, then the last to end."""


class Listing(NamedTuple):
    counts: dict[State, int]
    newest: list[Explained]


def why(ledger: LedgerStore, text: str, site: str | None = None, ended: int = 5) -> Explanation:
    """From an address, a range or a reference, with at most so many `ended` decisions."""
    now = moment()
    with ledger.reading() as connection:
        in_force = ledger.in_force(connection)
        name = site_named(connection, in_force.rules, site)
        reference = rows.as_reference(text)
        asked = [by_reference(connection, reference)] if reference else []
        target = Target.parse(asked[0].key if asked else text)
        theirs, active = _touching(connection, target, name), Selection().at(now)
        current = rows.newest(connection, theirs & active, None, "by_key")
        found = asked + [each for each in current if each not in asked]
        found += rows.newest(connection, theirs & ~active, 0 if asked else ended, "by_key")
    explained = [_explained(each, target.cidr, name, in_force.protection, now) for each in found]
    return Explanation(
        address=str(target),
        stopped=any(each.enforced for each in explained),
        protections=list(_protections(in_force.protection, target, name, now)),
        decisions=explained,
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


def _touching(connection: Connection, target: Target, site: str) -> Condition:
    """Decisions on the target and on the networks that hold it, that apply to a site or any."""
    keys = d.key.in_([target.key, *target.networks(rows.prefixes(connection))])
    return keys if site == EVERY_SITE else keys & d.site.in_([site, EVERY_SITE])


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
    )


def _protections(protection: Protection, target: Target, site: str, now: datetime) -> Iterator[str]:
    for cover in protection.covering(target.cidr):
        sites = cover.exemption.sites if cover.exemption else ()
        if cover.holds(sites[0] if sites and site == EVERY_SITE else site, now):
            yield cover.why
