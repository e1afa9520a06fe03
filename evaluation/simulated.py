"""Days of the simulator's site, quiet enough to be scanned quickly, with every kind many times."""

from collections.abc import Callable, Iterable, Iterator
from random import Random

from crawlwall_cli.simulator.addresses import Addresses
from crawlwall_cli.simulator.traffic import RHYTHM, START
from crawlwall_cli.simulator.visit import Kind, Request, Visit
from crawlwall_cli.simulator.visitors import KINDS
from evaluation.labels import Label, Labelled, Role
from evaluation.lines import rendered

Deployment = Callable[[Iterable[Request]], Iterable[Request]]

_HOURS = 72
_SCALE = 4
"""Crawls and crowds are up to this many times their shortest."""


def simulated(
    random: Random,
    lines: int,
    fewest: int,
    deployment: Deployment = iter,
) -> Labelled:
    """Each kind of person has its share of `lines` and at least `fewest`.

    Each kind of crawler comes once, after the first day.
    """
    addresses = Addresses(random)
    made = (r for kind in KINDS.values() for r in _requests(kind, random, addresses, lines, fewest))
    requests = list(deployment(made))
    labels = {
        r.client: Label(Role.SIMULATED_CRAWLER, r.kind, r.kind)
        if KINDS[r.kind].is_crawler
        else Label(Role.SIMULATED_PERSON, r.kind)
        for r in requests
    }
    return Labelled(rendered(requests), labels)


def _requests(
    kind: Kind, random: Random, addresses: Addresses, lines: int, fewest: int
) -> Iterator[Request]:
    start_ms = int(START.timestamp()) * 1000

    def visit_at(hours: float) -> Visit:
        visit = Visit(kind.name, start_ms + round(hours * 3_600_000), random, addresses, _SCALE)
        kind.script(visit)
        return visit

    if kind.is_crawler:
        yield from visit_at(random.uniform(24, _HOURS - 4)).requests
    elif kind.share is None:
        hours = 0.0
        while hours < _HOURS:
            visit = visit_at(hours)
            hours = (visit.time_ms - start_ms) / 3_600_000
            yield from visit.requests
    else:
        wanted = max(kind.share * lines, fewest)
        while wanted > 0:
            [hour] = random.choices(range(_HOURS), RHYTHM * (_HOURS // 24))
            requests = visit_at(hour + random.random()).requests
            wanted -= len(requests)
            yield from requests
