"""Running something on the timelines of every scope that it asks for."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from crawlwall.detection import parcels
from crawlwall.detection.baselines import Baselines
from crawlwall.detection.observations import Numbers, Observations
from crawlwall.detection.readings import nearest_columns
from crawlwall.detection.timeline import Timeline, Windows
from crawlwall.logs.bridge import Batches
from crawlwall.model.indicators import Indicator, Kind
from crawlwall.model.policies import Scope


class Timelines(dict[Scope, Timeline]):
    """Of one bucket, each made when it is first needed."""

    def __init__(self, seen: Observations, longest: int) -> None:
        self.seen, self._longest = seen, longest

    def __missing__(self, scope: Scope) -> Timeline:
        return self.setdefault(scope, Timeline(self.seen, scope, self._longest))

    def measured(self, indicator: Indicator, windows: Windows) -> Windows:
        """A client's indicator may be measured on its whole address block."""
        borrowed = indicator.of_network and windows.timeline.scope is not Scope.NETWORK
        return windows.on(self[Scope.NETWORK]) if borrowed else windows


Work = Callable[[Timelines, Scope], Batches]


def in_scopes(
    observed: DataFrame,
    baselines: Baselines | None,
    indicators: Mapping[Scope, Collection[Indicator]],
    longest: int,
    work: Work,
    out: pa.Schema,
) -> DataFrame:
    """`work` may read these indicators, in windows up to `longest` milliseconds.

    A group's clients are in every bucket, so its requests are shared out a second time. What was
    found by then travels along.
    """
    count = parcels.bucket_count(observed.sparkSession)
    of_groups = indicators.get(Scope.GROUP)

    def prepared(seen: Observations) -> Timelines:
        (baselines or Baselines()).apply(seen)
        lines = Timelines(seen, longest)
        for series in {i.series for s in indicators.values() for i in s if i.kind is Kind.OVERLAP}:
            times = lines[Scope.CLIENT].nearest(series)
            seen.columns |= zip(nearest_columns(series), times, strict=True)
        return lines

    def results(lines: Timelines, scopes: Iterable[Scope]) -> Batches:
        for scope in sorted(scopes):
            yield from work(lines, scope)
            del lines[scope]

    if not of_groups or count == 1:
        return parcels.each_bucket(observed, lambda s: results(prepared(s), indicators), out)

    def by_address(seen: Observations) -> Batches:
        found = results(prepared(seen), indicators.keys() - {Scope.GROUP})
        yield from map(partial(parcels.parcel, int(seen["time"][0]) % count), found)
        if len(kept := np.flatnonzero(seen.shows("kept"))):
            yield from parcels.shared_out(seen.only(kept, _columns(of_groups)), "group_key", count)

    def by_group(batches: Batches) -> Batches:
        found: list[pa.RecordBatch] = []

        def requests() -> Batches:
            for batch in parcels.contents(batches):
                if batch.schema.names == out.names:
                    found.append(batch)
                else:
                    yield batch

        if seen := parcels.observations(requests()):
            yield from work(Timelines(seen, longest), Scope.GROUP)
        yield from found

    first = parcels.each_bucket(observed, by_address, parcels.PARCELS)
    return parcels.by_bucket(first, by_group, out)


def about(windows: Windows) -> dict[str, pa.Array]:
    """The columns that say which windows these are."""
    seen, scope, rows = windows.timeline.seen, windows.timeline.scope, windows.rows
    return {
        "site": seen.text("site", rows),
        "scope": pa.repeat(scope.value, len(rows)),
        "key": seen.text(f"{scope}_key", rows),
        "window_start": timestamps(windows.start),
        "window_end": timestamps(windows.start + windows.length),
    }


TIME = pa.timestamp("us", "UTC")


def timestamps(millis: Numbers) -> pa.Array:
    return pa.array(millis * 1000, TIME)


def millis_of(times: pa.ChunkedArray) -> Numbers:
    millis: Numbers = times.cast(pa.int64()).to_numpy() // 1000
    return millis


def _columns(indicators: Iterable[Indicator]) -> list[str]:
    def read_by(indicator: Indicator) -> Iterator[str]:
        yield from (series.value for series in indicator.reads if series.value)
        if indicator.kind is Kind.OVERLAP:
            yield from nearest_columns(indicator.series)

    return sorted({"site", "group_key", "time", "signs"}.union(*map(read_by, indicators)))
