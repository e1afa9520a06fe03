"""Starts visits, and merges their requests into one stream in time order."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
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
_RARE = 0.02
"""People with a smaller share first come as crawlers do, so a small log holds a whole visit."""
_OPENING_SECONDS = 60
"""Of endless traffic, which someone is watching."""
RHYTHM = (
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
    schedule = _schedule_of_log(lines, Random(str(seed)))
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


def endless(rate: float, start: int, kinds: Collection[Kind], random: Random) -> Iterator[Request]:
    """About `rate` requests a second from `start` on, day and night, from reserved addresses."""
    share = sum(kind.share or 0 for kind in kinds)
    addresses = Addresses(random, reserved=True)
    pace = _Pace(start, rate / share, _OPENING_SECONDS, rhythm=(1,))
    schedule = _Schedule(pace, kinds, addresses, random)
    # Crawlers start after `start`, so only the early requests of people are lost here.
    for epoch in count(start - _WARM_UP_SECONDS):
        due = schedule.requests_in(epoch)
        addresses.unlabelled.clear()
        if epoch >= start:
            yield from due


class _Pace(NamedTuple):
    start: int
    lines_a_second: float
    opening: float
    """Each kind of crawler first comes within this many seconds."""
    rhythm: Sequence[float]


def _schedule_of_log(lines: int, random: Random) -> _Schedule:
    size = min(max(lines, 1), LINES_A_DAY)
    rate = _lines_a_second(size)
    pace = _Pace(int(START.timestamp()), rate, min(size / rate, 3600), RHYTHM)
    return _Schedule(pace, KINDS.values(), Addresses(random), random)


def _lines_a_second(size: int) -> float:
    """Time span and traffic both grow with the root of the size: 20,000 lines are an hour."""
    return math.sqrt(size * LINES_A_DAY) / 86_400


class _Schedule:
    """Holds only the visits under way."""

    def __init__(
        self, pace: _Pace, kinds: Collection[Kind], addresses: Addresses, random: Random
    ) -> None:
        self.start = pace.start
        self.addresses = addresses
        self._pace = pace
        self._random = random
        self._scale = max(1, pace.lines_a_second / _lines_a_second(_SMALL_LOG))
        self._pending: defaultdict[int, list[Request]] = defaultdict(list)
        self._arrivals = sorted((self._first(kind), kind.name) for kind in kinds)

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

    def _first(self, kind: Kind) -> float:
        if kind.share is None or (kind.sleeps and kind.share > _RARE):
            return self.start - _WARM_UP_SECONDS * self._random.uniform(0.8, 1)
        return self.start + self._random.uniform(0.03, 0.6) * self._pace.opening

    def _next(self, kind: Kind, time: float, visit: Visit) -> float:
        """The longer a visit, the later the next of its kind, which keeps the kind to its share."""
        if kind.share is None:
            return visit.time_ms / 1000
        rate = kind.share * self._pace.lines_a_second
        if kind.sleeps:
            rhythm = self._pace.rhythm
            rate *= rhythm[int(time - self.start) // 3600 % len(rhythm)]
        return time + len(visit.requests) / rate * self._random.uniform(0.5, 1.5)
