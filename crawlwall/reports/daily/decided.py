"""The ledger's periods that touch a stretch of time, in the form that verdicts take."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select

from crawlwall.decisions.rows import d, using
from crawlwall.decisions.tables import spared
from crawlwall.model.decisions import EVERY_SITE, State
from crawlwall.model.policies import Scope

_MOMENT = timedelta(milliseconds=1)
"""A decision touches only later requests."""


class Period(NamedTuple):
    site: str
    key: str
    decided_at: datetime
    until: datetime


class Kind(NamedTuple):
    """Periods of one kind are found by one expression over a request."""

    scope: Scope
    prefix: str | None = None
    """Of a network, such as `4/24`. A person, or earlier rules, may have chosen any."""
    everywhere: bool = False


class Decided(NamedTuple):
    """No two periods of one key overlap, so that a join with them doubles no request."""

    decisions: dict[Kind, list[Period]]
    spared: list[Period]
    """In which no decision on a group applied to a client."""


def decided(connection: Connection, since: datetime, until: datetime) -> Decided:
    """In whatever state. One that was lifted counts until then."""
    query = select(d.scope, d.prefix, d.site, d.key, d.decided_at, d.until)
    query = query.where(d.state.in_([state.value for state in State]), d.until > since)
    kinds: defaultdict[Kind, list[Period]] = defaultdict(list)
    found = connection.execute(using(query.where(d.decided_at < until), "by_state"))
    for scope, prefix, site, key, start, end in found:
        # Verdicts spread a period over its days, and a manual block may last a year.
        period = Period(site, key, max(start, since - _MOMENT), min(end, until))
        kinds[Kind(Scope(scope), prefix, site == EVERY_SITE)].append(period)
    s = spared.c
    sparing = select(s.site, s.key, s.since, s.until).where(s.until > since, s.since < until)
    clients = connection.execute(sparing) if any(k.scope is Scope.GROUP for k in kinds) else ()
    return Decided(
        {kind: _merged(periods) for kind, periods in kinds.items()},
        _merged(Period(*row) for row in clients),
    )


def _merged(periods: Iterable[Period]) -> list[Period]:
    merged: list[Period] = []
    for period in sorted(periods):
        last = merged[-1] if merged else None
        if last and last[:2] == period[:2] and period.decided_at < last.until:
            merged[-1] = last._replace(until=max(last.until, period.until))
        elif period.decided_at < period.until:
            merged.append(period)
    return merged
