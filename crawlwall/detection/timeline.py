"""Each key's observations in time order, and the windows over them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from crawlwall.detection.observations import (
    Numbers,
    Observations,
    begins,
    counted_out,
    in_order,
)
from crawlwall.model.durations import millis
from crawlwall.model.indicators import Series
from crawlwall.model.policies import Scope, Window


class Timeline:
    """A *place* is a position in it.

    All keys lie on one `axis` of milliseconds, on which a pause is at most `longest` and each key
    begins that long after the one before. So one search finds the edges of any window.
    """

    def __init__(self, seen: Observations, scope: Scope, longest: int) -> None:
        keys = seen.keys(f"{scope}_key")
        self.seen, self.scope, self.rows = seen, scope, in_order(keys)
        self.key, self.time = keys[self.rows], seen["time"][self.rows]
        pauses = np.minimum(np.diff(self.time, prepend=0), longest)
        self.axis = np.cumsum(np.where(begins(self.key), longest, pauses))
        self.kept = np.flatnonzero(seen.shows("kept")[self.rows]).astype(np.int32)
        self._tracks: dict[Series, Numbers] = {}

    def track(self, series: Series) -> Numbers:
        """The places that it observes."""
        if series not in self._tracks:
            among = np.arange(len(self.rows), dtype=np.int32) if series.filtered_too else self.kept
            self._tracks[series] = among[self.seen.sees(series)[self.rows[among]]]
        return self._tracks[series]

    def windows(self, window: Window, fewest: int = 1) -> Windows:
        """Every window with at least so many kept requests."""
        length, slide, kept = millis(window.length), millis(window.slide), self.kept
        firsts, lasts = kept[: max(len(kept) - fewest + 1, 0)], kept[fewest - 1 :]
        near = self.axis[lasts] - self.axis[firsts] < length
        firsts, lasts = firsts[near], lasts[near]
        # In slides: the windows that hold such a run, but for those that hold the one before.
        low, high = (self.time[lasts] - length) // slide + 1, self.time[firsts] // slide
        low = np.where(begins(self.key[firsts]), low, np.maximum(low, np.roll(high, 1) + 1))
        runs, numbers = counted_out(low, np.maximum(high - low + 1, 0))
        return self.around(firsts[runs], numbers * slide, length)

    def around(self, places: Numbers, starts: Numbers, length: int) -> Windows:
        """The windows with these starts that hold these places."""
        origins = self.axis[places] - (self.time[places] - starts)
        low, high = (np.searchsorted(self.axis, origins + n).astype(np.int32) for n in (0, length))
        return Windows(self, length, starts, low, high)

    def nearest(self, series: Series) -> tuple[Numbers, Numbers]:
        """For each row, when the series last saw its key and when it next does, itself included."""
        marks, never = np.zeros(len(self.rows), bool), 2**62
        marks[self.track(series)] = True
        places, last = np.arange(len(self.rows)), len(self.rows) - 1
        earlier = np.maximum.accumulate(np.where(marks, places, 0))
        later = np.minimum.accumulate(np.where(marks, places, last)[::-1])[::-1]
        before, after = np.empty_like(self.time), np.empty_like(self.time)
        for times, near, otherwise in ((before, earlier, -never), (after, later, never)):
            found = marks[near] & (self.key[near] == self.key)
            times[self.rows] = np.where(found, self.time[near], otherwise)
        return before, after


@dataclass(frozen=True)
class Windows:
    """Each holds the places from its `low` up to its `high`."""

    timeline: Timeline
    length: int
    start: Numbers
    low: Numbers
    high: Numbers

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: Numbers | slice) -> Self:
        return replace(self, start=self.start[which], low=self.low[which], high=self.high[which])

    @property
    def rows(self) -> Numbers:
        """One of each window's observations."""
        rows: Numbers = self.timeline.rows[self.low]
        return rows

    def within(self, places: Numbers) -> tuple[Numbers, Numbers]:
        """Of these sorted places: the first that each window holds, and how many."""
        first = np.searchsorted(places, self.low)
        return first, np.searchsorted(places, self.high) - first

    def until(self, times: Numbers) -> Self:
        """Without what came after these times."""
        line = self.timeline
        ends = line.axis[self.low] + (times - line.time[self.low])
        high = np.clip(np.searchsorted(line.axis, ends, "right"), self.low, self.high)
        return replace(self, high=high.astype(np.int32))

    def on(self, other: Timeline) -> Windows:
        """The same windows, of the keys in another scope that hold these."""
        places = np.empty_like(other.rows)
        places[other.rows] = np.arange(len(places))
        return other.around(places[self.rows], self.start, self.length)
