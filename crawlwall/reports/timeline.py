"""Traffic over time, in steps that suit its span."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from crawlwall.model.durations import from_micros
from crawlwall.model.summary import Bucket
from crawlwall.reports.figures import Figures, Topic, summed

MAX_BUCKETS = 150

_DAY = 86_400
_STEPS: tuple[int, ...] = (1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10_800, 21_600, _DAY)
_STEPS += tuple(days * _DAY for days in (7, 28, 56, 336, 3360, 33_600))
_FINE_BUCKETS = 20_000
_STRAY_SHARE = 0.002


@dataclass(frozen=True)
class Timeline:
    bucket_seconds: int
    buckets: list[Bucket]
    outside: int
    stopped: int


class _Step(NamedTuple):
    start: int
    requests: int
    stopped: int
    unjudged: int


def fine_step(first: datetime | None, last: datetime | None) -> int:
    """Traffic is counted in these first, so that a few stray dates do not flatten all the rest."""
    return _step((last - first).total_seconds() if first and last else 0, _FINE_BUCKETS)


def traffic(figures: Figures, fine: int) -> Timeline:
    if Topic.TIMELINE not in figures:
        return Timeline(fine, [], 0, 0)
    rows = sorted(_Step(**row) for row in summed(figures[Topic.TIMELINE], "start").to_pylist())
    total = sum(row.requests for row in rows)
    strays = max(int(total * _STRAY_SHARE), min(total // 20, 2))
    low, high = (_beyond([row.requests for row in way], strays) for way in (rows, rows[::-1]))
    core = rows[low : len(rows) - high]
    reach = 2 * max(core[-1].start - core[0].start, 3600)
    shown = [row for row in rows if core[0].start - reach <= row.start <= core[-1].start + reach]
    step = max(_step(shown[-1].start - shown[0].start, MAX_BUCKETS), fine)
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in shown:
        counts[row.start - row.start % step].update(
            requests=row.requests, stopped=row.stopped, unjudged=row.unjudged
        )
    buckets = [Bucket(start=from_micros(at * 10**6), **each) for at, each in counts.items()]
    outside = total - sum(row.requests for row in shown)
    return Timeline(step, buckets, outside, sum(row.stopped for row in rows))


def _step(span_seconds: float, most: int) -> int:
    return next(step for step in _STEPS if span_seconds / step < most - 1)


def _beyond(counts: list[int], strays: int) -> int:
    """How many of the first counts together stay within `strays`."""
    return sum(1 for so_far in accumulate(counts) if so_far <= strays)
