"""The ways in which scrapers hide. Each can walk any site's pages, in any style."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import repeat
from typing import NamedTuple

from crawlwall_cli.simulator.visit import Visit


class Step(NamedTuple):
    """A page to fetch."""

    target: str
    size: int
    found_on: str = ""
    """The URL of the page that links to it."""
    assets: Sequence[tuple[str, int]] = ()
    """What a browser would load with it, and the sizes."""


class Referers(StrEnum):
    NONE = "no referer"
    TRUE = "true referers"
    CONSTANT = "a constant referer"


class Pauses(StrEnum):
    FIXED = "fixed pauses"
    JITTERED = "jittered pauses"
    EXPONENTIAL = "exponential pauses"


class Style(NamedTuple):
    origin: str
    agents: Sequence[str]
    """One is drawn for each identity."""
    referers: Referers = Referers.NONE
    pauses: Pauses = Pauses.JITTERED
    caches: bool = True
    """Of a browser: it loads each asset once, not with every page."""


_Identities = Callable[[Visit, Sequence[str]], Iterator[tuple[str, str]]]
"""The address and user agent of each request in turn."""


class Campaign(NamedTuple):
    pause: float
    """Mean seconds from one page to the next, over all its addresses."""
    identities: _Identities
    loads_assets: bool = False

    def run(self, visit: Visit, steps: Iterable[Step], style: Style) -> None:
        identities = self.identities(visit, style.agents)
        cached: set[str] = set()
        constant = f"{style.origin}/" if style.referers is Referers.CONSTANT else ""
        for step in steps:
            visit.client, visit.user_agent = next(identities)
            visit.referer = step.found_on if style.referers is Referers.TRUE else constant
            visit.send(step.target, step.size)
            if self.loads_assets:
                _load_assets(visit, step, style.origin, cached if style.caches else set())
            if style.pauses is Pauses.FIXED:
                visit.wait(self.pause, self.pause)
            elif style.pauses is Pauses.JITTERED:
                visit.wait(self.pause * 0.5, self.pause * 1.5)
            else:
                visit.time_ms += round(1000 * visit.random.expovariate(1 / self.pause))


def _load_assets(visit: Visit, step: Step, origin: str, cached: set[str]) -> None:
    visit.referer = origin + step.target
    visit.wait(0.06, 0.4)
    for target, size in step.assets:
        if target not in cached:
            cached.add(target)
            visit.send(target, size)
            visit.wait(0, 0.04)


def _one(visit: Visit, agents: Sequence[str]) -> Iterator[tuple[str, str]]:
    return repeat((visit.addresses.ipv4(), visit.random.choice(agents)))


def _agent_a_page(visit: Visit, agents: Sequence[str]) -> Iterator[tuple[str, str]]:
    address = visit.addresses.ipv4()
    while True:
        yield address, visit.random.choice(agents)


def _one_block(visit: Visit, agents: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Any of 40 to 250 addresses of a /24."""
    addresses = visit.addresses.neighbours(visit.between(40, 250))
    pool = [(address, visit.random.choice(agents)) for address in addresses]
    while True:
        yield visit.random.choice(pool)


def _one_subnet(visit: Visit, agents: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A new address from one /64 every few pages."""
    subnet, agent = visit.addresses.ipv6_subnet(), visit.random.choice(agents)
    while True:
        yield from repeat((visit.addresses.within(subnet), agent), visit.between(1, 12))


def _homes(visit: Visit, agents: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A proxy network's homes. One in ten is used twice."""
    while True:
        identity = visit.addresses.visitor(), visit.random.choice(agents)
        yield from repeat(identity, 1 + visit.chance(0.1))


CAMPAIGNS = {
    "burst": Campaign(0.11, _one),
    "steady": Campaign(1, _one),
    "slow": Campaign(8, _one),
    "rotating-agents": Campaign(1.8, _agent_a_page),
    "rotating-ipv4": Campaign(0.7, _one_block),
    "rotating-ipv6": Campaign(0.9, _one_subnet),
    "headless": Campaign(3, _one, loads_assets=True),
    "swarm": Campaign(1, _homes),
}
