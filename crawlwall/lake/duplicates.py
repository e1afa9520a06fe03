"""Requests that the lake or their own batch has already, by the rule of `is_copy`."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import reduce
from operator import or_

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.cleaning.duplicates import identity, is_copy
from crawlwall.logs.columns import only
from crawlwall.model.lines import OF_REQUESTS

HORIZON = timedelta(days=7)
"""A copy that comes later than this after the first was stored is stored too."""

Span = tuple[int, int]
"""The first and last time, in microseconds."""

_MOST_SPANS = 32
COMPARED = pa.schema(
    {
        **dict.fromkeys(("request_id", "source", "action"), pa.string()),
        **dict.fromkeys(("fingerprint", "offset"), pa.int64()),
        "partition": pa.int32(),
    }
)
_PLACE = ["partition", "offset"]


def fingerprint(lines: pl.DataFrame) -> pl.Series:
    """Of masked values only: a hash of the raw target could be searched for what was masked."""
    is_request = lines["outcome"].is_in(OF_REQUESTS)
    return only(is_request, identity(lines))


def rivals(requests: DataFrame, spans: Iterable[Span], now: datetime) -> DataFrame:
    """Copies share their time, so only files and row groups that overlap the spans are read."""
    within = (
        F.col("time").between(F.timestamp_micros(F.lit(first)), F.timestamp_micros(F.lit(last)))
        for first, last in _merged(spans)
    )
    recent = F.col("stored_at") >= now - HORIZON
    return requests.where(recent & reduce(or_, within, F.lit(False)))


def repeated(fingerprints: DataFrame, lines: DataFrame, stored: DataFrame) -> DataFrame | None:
    """The partition and offset of each duplicate among the lines, or None if there is none.

    Most batches need only their `fingerprints` looked at, which moves eight bytes a request.
    """
    every = fingerprints.union(stored.select("fingerprint")).dropna()
    suspects = every.groupBy("fingerprint").count().where(F.col("count") > 1)
    if suspects.isEmpty():
        return None
    new = lines.select(*COMPARED.names, F.lit(True).alias("is_new"))
    both = new.union(stored.select(*COMPARED.names, F.lit(False)))
    flagged = both.join(suspects, "fingerprint", "semi").withColumn(
        "is_copy", F.col("is_new") & is_copy("fingerprint", "is_new", "source", *_PLACE)
    )
    return flagged.where("is_copy").select(*_PLACE)


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Few enough for one condition. Only the widest gaps between them stay."""
    ordered = sorted(spans)
    if not ordered:
        return []
    gaps, end = [], ordered[0][1]
    for first, last in ordered:
        if first > end:
            gaps.append((end, first))
        end = max(end, last)
    widest = sorted(sorted(gaps, key=lambda gap: gap[0] - gap[1])[: _MOST_SPANS - 1])
    edges = [ordered[0][0], *(edge for gap in widest for edge in gap), end]
    return list(zip(edges[::2], edges[1::2], strict=True))
