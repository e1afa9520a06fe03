"""Aggregates over stored lines, for the quality gate and the report."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from crawlwall.cleaning.clean import FREE_TEXT
from crawlwall.cleaning.personal_data import PLAINLY_UNMASKED
from crawlwall.model.addresses import Shield
from crawlwall.model.durations import from_micros
from crawlwall.model.lines import Outcome, Reason
from crawlwall.model.quality import SourceProfile
from crawlwall.model.summary import ServerLoad

SAMPLED_LINES = 50_000
"""About this many lines, evenly spread, are searched for personal data."""

_BATCH_SAMPLE_STEP = 50
_WEB_BEGAN = datetime(1995, 1, 1, tzinfo=UTC)
_CLOCK_SKEW = timedelta(hours=1)
_COUNTERS = {
    Outcome.KEPT: "kept",
    Outcome.FILTERED: "filtered",
    Outcome.DUPLICATE: "duplicates",
    Outcome.SKIPPED: "skipped",
}
_REQUESTS = (Outcome.KEPT.value, Outcome.FILTERED.value)


def profile_sources(
    lines: DataFrame, surveyed: Sequence[SourceProfile], now: datetime
) -> tuple[list[SourceProfile], dict[Shield, int]]:
    """Fill in each source's counts in one query, and count shielded requests by cause."""
    step = math.ceil(sum(source.lines for source in surveyed) / SAMPLED_LINES)
    profiles = {source.source: source.model_copy(deep=True) for source in surveyed}
    shielded = _fill(profiles, aggregates(lines, now, step))
    return list(profiles.values()), dict(shielded.most_common())


def profile_batch(lines: DataFrame, now: datetime) -> list[SourceProfile]:
    """For lines that nothing has counted beforehand."""
    return batch_profiles(aggregates(lines, now))


def batch_profiles(rows: Sequence[Row]) -> list[SourceProfile]:
    profiles = {row.source: SourceProfile(source=row.source, format="", lines=0) for row in rows}
    for row in rows:
        profiles[row.source].lines += row.lines
    _fill(profiles, rows)
    return list(profiles.values())


def aggregates(
    lines: DataFrame,
    now: datetime,
    sample_step: int = _BATCH_SAMPLE_STEP,
    by: Sequence[Column] = (),
    also: Sequence[Column] = (),
) -> list[Row]:
    """A caller's own keys and figures can share the one pass over the lines."""
    time = F.col("time")
    sampled = F.col("line") % sample_step == 0
    text = F.concat_ws(" ", *FREE_TEXT, "session", "user", F.map_values("fields"))
    rows = lines.groupBy("source", "outcome", "reason", "shield", *by).agg(
        *also,
        F.count("*").alias("lines"),
        F.count_if(sampled).alias("sampled"),
        F.count_if(sampled & text.rlike(PLAINLY_UNMASKED)).alias("unmasked"),
        F.count_if(_lacks("time", "client", "site")).alias("incomplete"),
        F.count_if(time > now + _CLOCK_SKEW).alias("future"),
        F.count_if(time < _WEB_BEGAN).alias("ancient"),
        F.unix_micros(F.min(time)).alias("first"),
        F.unix_micros(F.max(time)).alias("last"),
    )
    return rows.collect()


def _fill(profiles: Mapping[str, SourceProfile], rows: Sequence[Row]) -> Counter[Shield]:
    shielded: Counter[Shield] = Counter()
    for row in rows:
        profile = profiles[row.source]
        profile.sampled += row.sampled
        profile.unmasked += row.unmasked
        if row.reason:
            reason = Reason(row.reason)
            profile.rejects[reason] = profile.rejects.get(reason, 0) + row.lines
        else:
            counter = _COUNTERS[Outcome(row.outcome)]
            setattr(profile, counter, getattr(profile, counter) + row.lines)
        if row.outcome in _REQUESTS:
            profile.incomplete += row.incomplete
            profile.future += row.future
            profile.ancient += row.ancient
            times = [from_micros(micros) for micros in (row.first, row.last) if micros is not None]
            times += filter(None, (profile.first, profile.last))
            profile.first, profile.last = min(times, default=None), max(times, default=None)
            if row.shield:
                shielded[Shield(row.shield)] += row.lines
    return shielded


def server_loads(lines: DataFrame, most: int = 100) -> list[ServerLoad]:
    served = lines.where(F.col("outcome").isin(*_REQUESTS) & F.col("server").isNotNull())
    loads = served.groupBy("server").agg(
        F.count("*").alias("requests"), F.max("connections").alias("peak_connections")
    )
    busiest = loads.orderBy(F.desc("requests"), "server").limit(most)
    return [ServerLoad(**row.asDict()) for row in busiest.collect()]


def busiest_sites(lines: DataFrame, most: int = 100) -> list[str]:
    top = lines.groupBy("site").count().orderBy(F.desc("count"), "site").limit(most)
    return [row.site for row in top.collect()]


def _lacks(*names: str) -> Column:
    return F.greatest(*(F.col(name).isNull() for name in names))
