"""Exemptions and known offenders: lists that may hold hundreds of thousands of ranges."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.cleaning.matching import subject, whole_match
from crawlwall.cleaning.paths import has_one_path
from crawlwall.logs.addresses import part_value
from crawlwall.logs.columns import after_last
from crawlwall.logs.in_ranges import span_of
from crawlwall.model.rule_set import Exemption, RuleSet, Subject, enabled

# Neither can be a site's name.
_EVERY_SITE, _OFFENDER = "every site", "known offender"
_FOR_EVER = 2**62
_SEGMENT = pa.schema(
    {"_shared": pa.string(), "_low": pa.int32(), "_high": pa.int32(), "_terms": pa.int32()}
)


class _Term(NamedTuple):
    """An address is listed for `name` (a site, or one of the two above) before `until`."""

    name: str
    until: int


def with_listings(requests: DataFrame, rules: RuleSet) -> DataFrame:
    """Add `exempt` and `known_offender`.

    An expiry is held against the request's own time, so that a replay gives the same result.
    """
    requests, found = _looked_up(requests, rules)
    seconds = F.unix_seconds("time")

    def listed(name: Column) -> list[Column]:
        return [seconds < F.try_element_at(terms, name) for terms in found]

    by_request = [_exempts(entry) for entry in enabled(rules.exemptions) if not entry.ranges]
    flags = {
        "exempt": [*listed(F.lit(_EVERY_SITE)), *listed(F.col("site")), *by_request],
        "known_offender": listed(F.lit(_OFFENDER)),
    }
    no = F.lit(False)
    return requests.withColumns({n: F.coalesce(reduce(or_, c, no), no) for n, c in flags.items()})


def _exempts(entry: Exemption) -> Column:
    if entry.path:
        matches = subject(Subject.PATH).rlike(whole_match([entry.path])) & has_one_path()
    else:
        sent = F.try_element_at(F.col("headers"), F.lit(entry.header))
        matches = F.sha2(sent, 256) == F.lit(entry.secret_sha256)
    matches &= F.unix_seconds("time") < _until(entry)
    return matches & F.col("site").isin(*entry.sites) if entry.sites else matches


def _until(entry: Exemption) -> int:
    return int(entry.expires.timestamp()) if entry.expires else _FOR_EVER


def _looked_up(requests: DataFrame, rules: RuleSet) -> tuple[DataFrame, list[Column]]:
    """Maps from a term's name to its end, for the ranges that hold `address`.

    Ranges are found by their whole leading parts, in one broadcast hash join for each number of
    such parts that occurs: at most four for IPv4, and as many for everyday IPv6 ranges.
    """
    numbers: dict[frozenset[_Term], int] = {}
    tables: defaultdict[int, list[tuple[str, int, int, int]]] = defaultdict(list)
    for (depth, shared), spans in _buckets(rules).items():
        for low, high, terms in _disjoint(spans):
            tables[depth].append((shared, low, high, numbers.setdefault(terms, len(numbers))))
    # Sorted, so that of two ends for one name the later is kept.
    ends = json.dumps([dict(sorted(terms)) for terms in numbers])
    all_terms = F.from_json(F.lit(ends), "array<map<string,bigint>>")
    address = F.col("address")
    found = []
    for depth, segments in tables.items():
        table = pa.table(list(map(list, zip(*segments, strict=True))), schema=_SEGMENT)
        (shared6, part6), (shared4, part4) = _cut(":", 16, depth), _cut(".", 10, depth)
        sixth = address.contains(":")
        holds = (F.col("_shared") == F.when(sixth, shared6).otherwise(shared4)) & F.when(
            sixth, part6
        ).otherwise(part4).between(F.col("_low"), F.col("_high"))
        joined = requests.join(
            F.broadcast(requests.sparkSession.createDataFrame(table)), holds, "left"
        )
        requests = joined.select(*requests.columns, F.col("_terms").alias(f"_terms_{depth}"))
        found.append(F.get(all_terms, F.col(f"_terms_{depth}")))
    return requests, found


def _cut(separator: str, base: int, depth: int) -> tuple[Column, Column]:
    address = F.col("address")
    part = after_last(F.substring_index(address, separator, depth + 1), separator)
    shared = F.concat(F.lit(separator), F.substring_index(address, separator, depth))
    return shared, part_value(part, base)


_Span = tuple[int, int, frozenset[_Term]]


def _buckets(rules: RuleSet) -> dict[tuple[int, str], list[_Span]]:
    lists = [(e.ranges, [_Term(_OFFENDER, _FOR_EVER)]) for e in enabled(rules.known_offenders)]
    lists += [
        (entry.ranges, [_Term(site, _until(entry)) for site in entry.sites or [_EVERY_SITE]])
        for entry in enabled(rules.exemptions)
    ]
    buckets: defaultdict[tuple[int, str], list[_Span]] = defaultdict(list)
    for ranges, some_terms in lists:
        terms = frozenset(some_terms)
        for separator, shared, low, high in map(span_of, ranges):
            buckets[len(shared), separator + separator.join(shared)].append((low, high, terms))
    return buckets


def _disjoint(spans: list[_Span]) -> Iterator[_Span]:
    """Overlaps would make the join repeat a request, so each piece gets all the terms over it."""
    spans.sort()
    if all(earlier[1] < later[0] for earlier, later in pairwise(spans)):
        yield from spans
        return
    changes: defaultdict[int, Counter[_Term]] = defaultdict(Counter)
    for low, high, terms in spans:
        changes[low].update(terms)
        changes[high + 1].subtract(terms)
    active: Counter[_Term] = Counter()
    for low, end in pairwise(sorted(changes)):
        active += changes[low]
        if active:
            yield low, end - 1, frozenset(active)
