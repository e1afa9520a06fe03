"""An indicator's value in a window, and the moment it crossed a limit."""

from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F

from crawlwall.model.indicators import Indicator, Kind


@dataclass(frozen=True)
class Reading:
    """Expressions over a row of `panes.windows`."""

    indicator: Indicator
    short_gap_ms: int

    def value(self, until: Column | None = None) -> Column:
        """Over the whole window, or only the requests up to and including `until`."""
        times, values = self._times, self._values
        if until is not None:
            times = F.filter(times, lambda time: time <= until)
            values = F.slice(values, 1, F.size(times))
        match self.indicator.kind:
            case Kind.COUNT:
                value = F.size(times)
            case Kind.DISTINCT:
                value = F.when(F.size(values) > 0, F.size(F.array_distinct(values)))
            case Kind.SMALLEST_GAP:
                value = F.array_min(_gaps(times))
            case Kind.SHORT_GAPS:
                short = F.filter(_gaps(times), lambda gap: gap < self.short_gap_ms)
                value = F.when(F.size(times) > 1, F.size(short))
        return value.cast("bigint")

    def crossing(self, limit: int) -> Column:
        """The time of the request that took it above `limit` (below, if it falls), or null."""
        times, values = self._times, self._values
        match self.indicator.kind:
            case Kind.COUNT:
                return F.get(times, limit)
            case Kind.DISTINCT:
                # `array_distinct` keeps values in the order of their first appearance.
                first_seen = F.array_position(values, F.get(F.array_distinct(values), limit))
                return F.when(F.size(values) > limit, F.get(times, (first_seen - 1).cast("int")))
            case Kind.SMALLEST_GAP:
                return F.get(_ends_of_gaps_below(times, limit), 0)
            case Kind.SHORT_GAPS:
                ends = _ends_of_gaps_below(times, self.short_gap_ms)
                return F.when(F.size(times) > limit, F.get(ends, limit))

    @property
    def _times(self) -> Column:
        return F.col(f"{self.indicator.series.name}_times")

    @property
    def _values(self) -> Column:
        return F.col(f"{self.indicator.series.name}_values")


def _gaps(times: Column) -> Column:
    """Ends with a null: the last request has no successor."""
    return F.zip_with(times, _later(times), lambda earlier, later: later - earlier)


def _ends_of_gaps_below(times: Column, limit: int) -> Column:
    return F.array_compact(
        F.zip_with(
            times, _later(times), lambda earlier, later: F.when(later - earlier < limit, later)
        )
    )


def _later(times: Column) -> Column:
    return F.slice(times, 2, 2**30)
