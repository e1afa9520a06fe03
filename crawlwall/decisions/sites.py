"""The sites that a person can name."""

import re

from sqlalchemy import Connection

from crawlwall.decisions.breaker import recent_clients
from crawlwall.decisions.modes import Modes
from crawlwall.decisions.store import LedgerStore
from crawlwall.model.decisions import EVERY_SITE
from crawlwall.model.errors import UsageError
from crawlwall.model.rule_set import RuleSet

_SITE = re.compile(r"[^\s*\x00-\x1f]{1,255}")


def is_site(text: str) -> bool:
    """A visitor chooses the host in a plain log. It must not pass for `*`, or split an entry."""
    return bool(_SITE.fullmatch(text))


def known_sites(connection: Connection, rules: RuleSet) -> set[str]:
    """Those in the rules, those that a job has seen, and those that have a mode."""
    named = {site.name for site in rules.sites} | Modes(connection).sites
    return (named | recent_clients(connection).keys()) - {EVERY_SITE}


def site_named(connection: Connection, rules: RuleSet, text: str | None) -> str:
    """From its name or one of its hosts, in any case. Without one, `*`."""
    if text is None or text == EVERY_SITE:
        return EVERY_SITE
    if not is_site(text) or not text.isprintable():
        raise UsageError(f"{text[:60]!r} is not a site's name")
    known = known_sites(connection, rules)
    hosts = rules.site_names
    names = {name.lower(): name for name in known} | hosts
    return text if text in known and text not in hosts else names.get(text.lower(), text.lower())


def only(ledger: LedgerStore, text: str | None) -> list[str]:
    """As a selection takes it: the site, or nothing for all."""
    with ledger.reading() as connection:
        name = site_named(connection, ledger.in_force(connection).rules, text)
    return [] if name == EVERY_SITE else [name]


def is_unknown(ledger: LedgerStore, text: str | None) -> bool:
    if text is None:
        return False
    with ledger.reading() as connection:
        rules = ledger.in_force(connection).rules
        known = {EVERY_SITE, *known_sites(connection, rules)}
        return site_named(connection, rules, text) not in known
