"""Exemptions and known offenders: lists that may hold hundreds of thousands of ranges."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.cleaning.matching import subject, whole_match
from crawlwall.logs.addresses import part_value
from crawlwall.logs.columns import after_last
from crawlwall.logs.in_ranges import span_of
from crawlwall.model.rule_set import Exemption, Offenders, Subject, enabled


def known_offender(requests: DataFrame, lists: Sequence[Offenders]) -> Column:
    return _listed(requests, [(entry.ranges, F.lit(True)) for entry in enabled(lists)])


def exempt(requests: DataFrame, exemptions: Sequence[Exemption]) -> Column:
    """An expiry is held against the request's own time, so a replay gives the same result."""
    exemptions = enabled(exemptions)
    ranges: dict[object, tuple[list[str], Column]] = {}
    conditions = []
    for entry in exemptions:
        if entry.ranges:
            terms = (entry.expires, entry.sites)
            ranges.setdefault(terms, ([], _applies(entry, outer=True)))[0].extend(entry.ranges)
        elif entry.path:
            on_path = subject(Subject.PATH).rlike(whole_match([entry.path]))
            conditions.append(_applies(entry) & on_path)
        else:
            sent = F.try_element_at(F.col("headers"), F.lit(entry.header))
            conditions.append(_applies(entry) & (F.sha2(sent, 256) == entry.secret_sha256))
    return reduce(or_, conditions, _listed(requests, list(ranges.values())))


def _applies(entry: Exemption, *, outer: bool = False) -> Column:
    time, site = (F.col(name).outer() if outer else F.col(name) for name in ("time", "site"))
    applies = F.lit(True)
    if entry.expires:
        applies &= F.unix_seconds(time) < int(entry.expires.timestamp())
    if entry.sites:
        applies &= site.isin(*entry.sites)
    return applies


def _listed(requests: DataFrame, lists: Sequence[tuple[Sequence[str], Column]]) -> Column:
    """Whether `address` is in a list whose condition holds.

    Ranges are looked up by their whole leading parts, in one broadcast hash join for each number
    of such parts that occurs: at most four for IPv4, and as many for everyday IPv6 ranges.
    """
    if not lists:
        return F.lit(False)
    spans = [(n, span_of(cidr)) for n, (cidrs, _) in enumerate(lists) for cidr in cidrs]
    table = pa.table(
        {
            "_list": pa.array([n for n, _ in spans], pa.int32()),
            "_shared": [span.separator + span.separator.join(span.shared) for _, span in spans],
            "_low": pa.array([span.low for _, span in spans], pa.int32()),
            "_high": pa.array([span.high for _, span in spans], pa.int32()),
        }
    )
    rows = F.broadcast(requests.sparkSession.createDataFrame(table))
    applies = reduce(or_, [(F.col("_list") == n) & holds for n, (_, holds) in enumerate(lists)])
    address = F.col("address").outer()
    found = []
    for separator, depth in sorted({(span.separator, len(span.shared)) for _, span in spans}):
        leading = F.concat(F.lit(separator), F.substring_index(address, separator, depth))
        part = after_last(F.substring_index(address, separator, depth + 1), separator)
        inside = part_value(part, 10 if separator == "." else 16).between(
            F.col("_low"), F.col("_high")
        )
        same_start = F.col("_shared") == F.when(address.contains(separator), leading)
        found.append(rows.where(same_start & inside & applies).exists())
    return reduce(or_, found)
