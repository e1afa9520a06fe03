"""A site's pages and links, learned from its log, and the orders in which scrapers walk them."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import count
from random import Random

from crawlwall_cli.simulator.campaigns import Step
from evaluation.browsers import target_of
from evaluation.lines import Line, is_page

_MOST_ASSETS = 8
"""Of a page. It keeps the logs small."""


class Order(StrEnum):
    DEPTH = "depth-first"
    BREADTH = "breadth-first"
    RANK = "by link rank"


class Graph:
    def __init__(self, lines: Sequence[Line]) -> None:
        served = [line for line in lines if line.method == "GET" and line.status == 200]
        visitors: defaultdict[str, set[str]] = defaultdict(set)
        for line in served:
            if line.target.startswith("/") and line.target != "/robots.txt":
                visitors[line.target].add(line.client)
        # What only one client ever asked for is mostly an attack's query string.
        served = [line for line in served if len(visitors[line.target]) > 1]
        self._sizes = {line.target: line.size for line in served}
        self.pages = sorted(filter(is_page, self._sizes))
        origins = Counter(
            _origin(line.referer) for line in served if line.referer and not is_page(line.target)
        )
        self.origin = origins.most_common(1)[0][0]
        own = {origin for origin, assets in origins.items() if assets > origins.total() / 100}
        self._links: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._assets: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for line in served:
            source = target_of(line.referer)
            if source and source != line.target and _origin(line.referer) in own:
                (self._links if is_page(line.target) else self._assets)[source][line.target] += 1
        self._rank = Counter(target for links in self._links.values() for target in links)
        self._usual_assets = Counter(asset for some in self._assets.values() for asset in some)

    def walk(self, order: Order, random: Random) -> Iterator[Step]:
        """For ever: when it has seen every page, it starts again.

        Pages to which the log shows no link are taken for links of the home page.
        """
        while True:
            seen: set[str] = set()
            for start in ("/", *random.sample(self.pages, len(self.pages))):
                yield from self._from(start, order, seen)

    def _from(self, start: str, order: Order, seen: set[str]) -> Iterator[Step]:
        numbers = count()
        frontier = [(0, start, "/")]
        while frontier:
            _, page, source = heapq.heappop(frontier)
            if page in seen:
                continue
            seen.add(page)
            shown = (self._assets.get(page) or self._usual_assets).most_common(_MOST_ASSETS)
            assets = [(asset, self._sizes[asset]) for asset, _ in shown]
            yield Step(page, self._sizes.get(page, 0), self.origin + source, assets)
            for link in self._links.get(page, ()):
                number = next(numbers)
                turn = {Order.DEPTH: -number, Order.BREADTH: number, Order.RANK: -self._rank[link]}
                heapq.heappush(frontier, (turn[order], link, page))


def _origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])
