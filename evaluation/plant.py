"""Plants the simulator's campaigns in a real log."""

from collections.abc import Sequence
from itertools import islice
from random import Random

from crawlwall_cli.simulator.addresses import Addresses
from crawlwall_cli.simulator.campaigns import CAMPAIGNS, Pauses, Referers, Style
from crawlwall_cli.simulator.visit import Visit
from evaluation.browsers import Agents, block_of
from evaluation.graph import Graph, Order
from evaluation.labels import Label, Labelled, Role
from evaluation.lines import Line, rendered

PAGES = {
    "burst": 3000,
    "steady": 2500,
    "slow": 1500,
    "rotating-agents": 2000,
    "rotating-ipv4": 3000,
    "rotating-ipv6": 2000,
    "headless": 1000,
    "swarm": 4000,
}
"""A copy of a small site, or of one section of a large one."""
_POOLS = (1, 4, 12)
"""How many user agents a campaign draws from."""
_ROTATED_AGENTS = 30


def planted(lines: Sequence[Line], agents: Agents, random: Random, rounds: int) -> Labelled:
    """The lines of every campaign, `rounds` times over. Its rounds differ in every habit."""
    graph = Graph(lines)
    addresses = Addresses(random, avoid={block_of(line.client) for line in lines})
    requests = []
    labels: dict[str, Label] = {}
    for kind, campaign in CAMPAIGNS.items():
        habits = zip(
            _shuffled(list(Order), random),
            _shuffled(list(Referers), random),
            _shuffled(list(Pauses), random),
            _shuffled(_POOLS, random),
            _shuffled((True, False, True), random),
            strict=True,
        )
        for order, referers, pauses, pool, caches in islice(habits, rounds):
            start = lines[int(len(lines) * random.uniform(0.15, 0.95))].epoch
            common = agents.common(start, _ROTATED_AGENTS if kind == "rotating-agents" else pool)
            visit = Visit(kind, start * 1000, random, addresses, scale=1)
            steps = islice(graph.walk(order, random), PAGES[kind])
            campaign.run(visit, steps, Style(graph.origin, common, referers, pauses, caches))
            used = len({request.user_agent for request in visit.requests})
            words = [kind, order, referers, pauses, f"agents: {used}"]
            if campaign.loads_assets:
                words.append("a cache" if caches else "no cache")
            label = Label(Role.PLANTED, kind, ", ".join(words))
            labels |= {request.client: label for request in visit.requests}
            requests += visit.requests
    return Labelled(rendered(requests), labels)


def _shuffled[T](items: Sequence[T], random: Random) -> list[T]:
    return random.sample(items, len(items))
