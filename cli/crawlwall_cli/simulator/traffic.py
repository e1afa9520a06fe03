"""Starts visits, and merges their requests into one stream in time order."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from operator import itemgetter
from random import Random
from typing import NamedTuple

from crawlwall_cli.simulator.addresses import Addresses
from crawlwall_cli.simulator.site import ZONE
from crawlwall_cli.simulator.visit import Kind, Request, Visit
from crawlwall_cli.simulator.visitors import KINDS

START = datetime(2026, 3, 10, 8, tzinfo=ZONE)
LINES_A_DAY = 10_000_000
"""The busiest the site gets. A longer log covers more days, so memory stops growing here."""
_SMALL_LOG = 20_000
"""Holds about one shortest visit from each kind of crawler."""
_WARM_UP_SECONDS = 600
"""People arrive before the log begins, so that it does not open on an empty site."""
_RHYTHM = (
    *(1.00, 1.15, 1.30, 1.35, 1.25, 1.25, 1.35, 1.35, 1.30, 1.25, 1.20, 1.35),
    *(1.55, 1.60, 1.40, 1.00, 0.65, 0.40, 0.25, 0.20, 0.20, 0.30, 0.55, 0.80),
)
"""How busy people are in each hour from `START`. The mean is 1."""


class Second(NamedTuple):
    """One second that holds requests."""

    epoch: int
    requests: list[Request]
    newcomers: list[Request]
    """The first request of each client that was not in the log before."""


def requests(lines: int, seed: int = 0) -> Iterator[Request]:
    """The requests of a simulated log, whatever its format."""
    for second in seconds(lines, seed):
        yield from second.requests


def seconds(lines: int, seed: int) -> Iterator[Second]:
    schedule = _Schedule(lines, Random(str(seed)))
    unlabelled = schedule.addresses.unlabelled
    for epoch in count(schedule.start):
        if lines <= 0:
            return
        if due := schedule.requests_in(epoch)[:lines]:
            newcomers = []
            for request in due:
                if request.client in unlabelled:
                    unlabelled.remove(request.client)
                    newcomers.append(request)
            lines -= len(due)
            yield Second(epoch, due, newcomers)


class _Schedule:
    """Holds only the visits under way."""

    def __init__(self, lines: int, random: Random) -> None:
        size = min(max(lines, 1), LINES_A_DAY)
        self.start = int(START.timestamp())
        self.addresses = Addresses(random)
        self._random = random
        # Time span and traffic both grow with the root of the size: 20,000 lines are an hour.
        self._lines_a_second = math.sqrt(size * LINES_A_DAY) / 86_400
        self._scale = max(1, math.sqrt(size / _SMALL_LOG))
        self._pending: defaultdict[int, list[Request]] = defaultdict(list)
        span = size / self._lines_a_second
        self._arrivals = sorted((self._first(kind, span), name) for name, kind in KINDS.items())

    def requests_in(self, epoch: int) -> list[Request]:
        """Call for each second in turn."""
        pending = self._pending
        while self._arrivals[0][0] < epoch + 1:
            time, name = self._arrivals[0]
            visit = Visit(name, round(time * 1000), self._random, self.addresses, self._scale)
            KINDS[name].script(visit)
            for request in visit.requests:
                pending[request[0] // 1000].append(request)
            heapq.heapreplace(self._arrivals, (self._next(KINDS[name], time, visit), name))
        return sorted(pending.pop(epoch, ()), key=itemgetter(0))

    def _first(self, kind: Kind, span: float) -> float:
        if kind.sleeps or kind.share is None:
            return self.start - _WARM_UP_SECONDS * self._random.uniform(0.8, 1)
        return self.start + self._random.uniform(0.03, 0.6) * min(span, 3600)

    def _next(self, kind: Kind, time: float, visit: Visit) -> float:
        """The longer a visit, the later the next of its kind, which keeps the kind to its share."""
        if kind.share is None:
            return visit.time_ms / 1000
        rate = kind.share * self._lines_a_second
        if kind.sleeps:
            rate *= _RHYTHM[int(time - self.start) // 3600 % 24]
        return time + len(visit.requests) / rate * self._random.uniform(0.5, 1.5)
