"""Aggregates over stored lines, for the quality gate and the report."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

import polars as pl
from polars import Expr, col
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.cleaning.clean import FREE_TEXT
from crawlwall.cleaning.personal_data import PLAINLY_UNMASKED
from crawlwall.logs.columns import where
from crawlwall.model.addresses import Shield
from crawlwall.model.durations import from_micros
from crawlwall.model.lines import OF_REQUESTS, Outcome, Reason
from crawlwall.model.quality import SourceProfile
from crawlwall.model.summary import ServerLoad

SAMPLED_LINES = 50_000
"""About this many lines, evenly spread, are searched for personal data."""

COUNTED = (
    *("source", "line", "time", "site", "client", "shield"),
    *(*FREE_TEXT, "session", "user", "fields"),
)
"""What a census reads, with `outcome` and `reason`."""

_BATCH_SAMPLE_STEP = 50
_WEB_BEGAN = datetime(1995, 1, 1, tzinfo=UTC)
_CLOCK_SKEW = timedelta(hours=1)
_COUNTERS = {
    Outcome.KEPT: "kept",
    Outcome.FILTERED: "filtered",
    Outcome.DUPLICATE: "duplicates",
    Outcome.SKIPPED: "skipped",
}
_KEYS = ("source", "outcome", "reason", "shield")


Row = dict[str, Any]


class Figure(NamedTuple):
    of: Expr
    how: Literal["sum", "min", "max"] = "sum"


@dataclass(frozen=True)
class Census:
    """Tasks count their batches, and the driver adds those up."""

    now: datetime
    sample_step: int = _BATCH_SAMPLE_STEP
    by: Mapping[str, Expr] = field(default_factory=dict)
    also: Mapping[str, Figure] = field(default_factory=dict)
    """A caller's own keys and figures can share the one pass over the lines."""

    @classmethod
    def of_files(cls, surveyed: Sequence[SourceProfile], now: datetime) -> Census:
        step = math.ceil(sum(source.lines for source in surveyed) / SAMPLED_LINES)
        return cls(now, max(step, 1), also={"site": Figure(col("site"), "min")})

    def count(self, lines: pl.DataFrame) -> pl.DataFrame:
        sampled = lines["line"] % self.sample_step == 0
        unmasked = sampled.clone().scatter(sampled.arg_true(), _unmasked(lines.filter(sampled)))
        marked = lines.with_columns(sampled=sampled, unmasked=unmasked)
        values = marked.select(*_KEYS, **self.by, **{n: f.of for n, f in self._figures.items()})
        return self._grouped(values)

    def total(self, counts: Iterable[pl.DataFrame]) -> list[Row]:
        return self._grouped(pl.concat(some)).to_dicts() if (some := list(counts)) else []

    def _grouped(self, values: pl.DataFrame) -> pl.DataFrame:
        sums = (getattr(col(name), figure.how)() for name, figure in self._figures.items())
        return values.group_by(*_KEYS, *self.by).agg(sums)

    @property
    def _figures(self) -> dict[str, Figure]:
        time = col("time")
        counted = {
            "lines": col("line").is_not_null(),
            "sampled": col("sampled"),
            "unmasked": col("unmasked"),
            "incomplete": pl.any_horizontal(col("time", "client", "site").is_null()),
            "future": time > self.now + _CLOCK_SKEW,
            "ancient": time < _WEB_BEGAN,
        }
        return {
            **{name: Figure(holds.cast(pl.Int64)) for name, holds in counted.items()},
            "first": Figure(time.dt.epoch(), "min"),
            "last": Figure(time.dt.epoch(), "max"),
            **self.also,
        }


def _unmasked(sample: pl.DataFrame) -> pl.Series:
    extracted = col("fields").map.values().list.join(" ")
    whole = pl.concat_str(
        *FREE_TEXT, "session", "user", extracted, separator=" ", ignore_nulls=True
    )
    suspect = pl.when(whole.str.contains("@|[0-9]{11}")).then(whole)
    return where(sample.select(suspect).to_series(), re.compile(PLAINLY_UNMASKED, re.ASCII).search)


def source_profiles(
    rows: Sequence[Row], surveyed: Sequence[SourceProfile]
) -> tuple[list[SourceProfile], dict[Shield, int]]:
    """Fill in each source's counts, and count shielded requests by cause."""
    profiles = {source.source: source.model_copy(deep=True) for source in surveyed}
    shielded = _fill(profiles, rows)
    return list(profiles.values()), dict(shielded.most_common())


def batch_profiles(rows: Sequence[Row]) -> list[SourceProfile]:
    """For lines that nothing has counted beforehand."""
    lines: Counter[str] = Counter()
    for row in rows:
        lines[row["source"]] += row["lines"]
    surveyed = [SourceProfile(source=name, format="", lines=n) for name, n in sorted(lines.items())]
    return source_profiles(rows, surveyed)[0]


def _fill(profiles: Mapping[str, SourceProfile], rows: Sequence[Row]) -> Counter[Shield]:
    shielded: Counter[Shield] = Counter()
    for row in rows:
        profile = profiles[row["source"]]
        profile.sampled += row["sampled"]
        profile.unmasked += row["unmasked"]
        if row["reason"]:
            reason = Reason(row["reason"])
            profile.rejects[reason] = profile.rejects.get(reason, 0) + row["lines"]
        else:
            counter = _COUNTERS[Outcome(row["outcome"])]
            setattr(profile, counter, getattr(profile, counter) + row["lines"])
        if row["outcome"] in OF_REQUESTS:
            profile.incomplete += row["incomplete"]
            profile.future += row["future"]
            profile.ancient += row["ancient"]
            times = [
                from_micros(micros) for micros in (row["first"], row["last"]) if micros is not None
            ]
            times += filter(None, (profile.first, profile.last))
            profile.first, profile.last = min(times, default=None), max(times, default=None)
            if row["shield"]:
                shielded[Shield(row["shield"])] += row["lines"]
    return shielded


def server_loads(lines: DataFrame, most: int = 100) -> list[ServerLoad]:
    served = lines.where(F.col("outcome").isin(*OF_REQUESTS) & F.col("server").isNotNull())
    loads = served.groupBy("server").agg(
        F.count("*").alias("requests"), F.max("connections").alias("peak_connections")
    )
    busiest = loads.orderBy(F.desc("requests"), "server").limit(most)
    return [ServerLoad(**row.asDict()) for row in busiest.collect()]


def busiest_sites(lines: DataFrame, most: int = 100) -> list[str]:
    top = lines.groupBy("site").count().orderBy(F.desc("count"), "site").limit(most)
    return [row.site for row in top.collect()]
