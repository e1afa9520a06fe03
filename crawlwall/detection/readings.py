"""An indicator's value in a window, and the moment it crossed a limit.

As SQL, which Spark takes in one call where a tree of Columns costs one for each node.
"""

from dataclasses import dataclass

from crawlwall.detection.panes import Depth
from crawlwall.model.indicators import FEWEST_FOR_A_RHYTHM, Indicator, Kind, Series

DAY_MS = 86_400_000


@dataclass(frozen=True)
class Reading:
    """Expressions over a row of `panes.windows`."""

    indicator: Indicator
    short_gap_ms: int
    window_ms: int

    def value(self, until: str | None = None) -> str:
        """Over the whole window or, for one that only rises or falls, up to and with `until`."""
        series, base = self.indicator.series, self.indicator.base or self.indicator.series
        times, values = _times(series), _values(series)
        if until is not None:
            times = f"filter({times}, t -> t <= {until})"
            values = f"slice({values}, 1, size({times}))"
        match self.indicator.kind:
            case Kind.COUNT:
                value = f"size({times})" if until else _count(series)
            case Kind.DISTINCT:
                value = f"nullif(size(array_distinct({values})), 0)"
            case Kind.SMALLEST_GAP:
                value = f"array_min({_gaps(times)})"
            case Kind.SHORT_GAPS:
                short = f"filter({_gaps(times)}, g -> g < {self.short_gap_ms})"
                value = f"if(size({times}) > 1, size({short}), null)"
            case Kind.RATIO:
                value = f"100L * {_amount(series)} div nullif({_amount(base)}, 0)"
            case Kind.OVERLAP:
                shared = f"size(array_intersect({_values(base)}, {values}))"
                value = f"100L * {shared} div nullif({_amount(base)}, 0)"
            case Kind.STEPS:
                value = f"size({_steps(series)})"
            case Kind.SPREAD:
                value = _let(_steps(series), "steps", _spread("steps"))
            case Kind.USUAL:
                value = _first(series)
            case Kind.SURGE:
                usual = f"{_first(base)} * {self.window_ms}L"
                times_usual = f"{_amount(series)} * {DAY_MS}L div greatest({usual}, {DAY_MS})"
                value = f"if({usual} is null, null, {times_usual})"
        return f"bigint({value})"

    def crossing(self, limit: int) -> str:
        """The time of the request that took it above `limit` (below, if it falls), or null."""
        times, values = _times(self.indicator.series), _values(self.indicator.series)
        match self.indicator.kind:
            case Kind.COUNT:
                return f"get({times}, {limit})"
            case Kind.DISTINCT:
                # `array_distinct` keeps values in the order of their first appearance.
                first_seen = f"array_position({values}, get(array_distinct({values}), {limit}))"
                return f"if(size({values}) > {limit}, get({times}, int({first_seen}) - 1), null)"
            case Kind.SMALLEST_GAP:
                return f"get({_ends_of_gaps_below(times, limit)}, 0)"
            case _:
                ends = _ends_of_gaps_below(times, self.short_gap_ms)
                return f"if(size({times}) > {limit}, get({ends}, {limit}), null)"


def depths(indicator: Indicator, *, early: bool) -> dict[Series, Depth]:
    """How much of each series it reads. The moment of an `early` hit needs every observation."""
    ordered = (Kind.SMALLEST_GAP, Kind.SHORT_GAPS, Kind.STEPS, Kind.SPREAD)
    if early or indicator.kind in ordered or indicator.names_a_crawler:
        return {indicator.series: Depth.SEQUENCE}
    return {
        one: Depth.VALUES if one.value and not one.is_baseline else Depth.COUNT
        for one in indicator.reads
    }


def _count(series: Series) -> str:
    return f"{series.name}_count"


def _first(series: Series) -> str:
    return f"{series.name}_first"


def _times(series: Series) -> str:
    return f"{series.name}_times"


def _values(series: Series) -> str:
    return f"{series.name}_values"


def _amount(series: Series) -> str:
    return f"size(array_distinct({_values(series)}))" if series.value else _count(series)


def _steps(series: Series) -> str:
    """In whole seconds, so that a log with milliseconds gives the same."""
    values = _values(series)
    repeats = f"array_contains(slice({values}, greatest(i - 2, 1), least(i, 3)), {values}[i])"
    moves = f"filter({_times(series)}, (t, i) -> not {repeats})"
    return f"array_distinct(transform({moves}, t -> t div 1000))"


def _spread(times: str) -> str:
    squares = f"aggregate({_gaps(times)}, 0D, (sum, g) -> sum + coalesce(double(g) * g, 0D))"
    span = f"nullif(double(array_max({times}) - get({times}, 0)), 0D)"
    deviation = f"sqrt(greatest((size({times}) - 1) * {squares} - {span} * {span}, 0D))"
    return f"if(size({times}) >= {FEWEST_FOR_A_RHYTHM}, floor(100 * {deviation} / {span}), null)"


def _let(value: str, name: str, body: str) -> str:
    """Spark would compute a value anew for each element of an array that mentions it."""
    return f"transform(array({value}), {name} -> {body})[0]"


def _gaps(times: str) -> str:
    """Ends with a null: the last request has no successor."""
    return f"zip_with({times}, {_later(times)}, (a, b) -> b - a)"


def _ends_of_gaps_below(times: str, limit: int) -> str:
    ends = f"zip_with({times}, {_later(times)}, (a, b) -> if(b - a < {limit}, b, null))"
    return f"array_compact({ends})"


def _later(times: str) -> str:
    return f"slice({times}, 2, {2**30})"
