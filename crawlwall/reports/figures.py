"""All that a scan's report counts, from one pass over the observations."""

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from crawlwall.decisions.verdicts import Verdicts, in_scope, under
from crawlwall.detection import parcels
from crawlwall.detection.observations import (
    ABSENT,
    Mask,
    Numbers,
    Observations,
    begins,
    in_order,
    is_first,
    numbered,
)
from crawlwall.detection.observing import REQUEST_ID
from crawlwall.detection.parcels import PARCELS
from crawlwall.detection.scopes import millis_of
from crawlwall.logs.bridge import Batches
from crawlwall.model.findings import SAMPLES
from crawlwall.model.policies import Scope

MOST_PAGES = 15
MOST_POLLERS = 10
BY_STOPPED = [("stopped", "descending"), ("requests", "descending")]
PAGE_ORDER = [*BY_STOPPED, ("site", "ascending"), ("path", "ascending")]


class Topic(StrEnum):
    TIMELINE = auto()
    CRAWLERS = auto()
    PAGES = auto()
    KEYS = auto()
    SAMPLES = auto()
    POLLERS = auto()


Figures = dict[Topic, pa.Table]
"""With rows from each bucket, still to be added up. A topic without any is missing."""


def figures(observed: DataFrame, verdicts: Verdicts, firsts: pa.Table, step: int) -> Figures:
    """`firsts` has each key's first decision, and its number `n`. `step` is the time line's."""
    count = parcels.bucket_count(observed.sparkSession)

    def of_bucket(seen: Observations) -> Batches:
        bucket = _Bucket(seen, verdicts.strengths(seen) > 0)
        found = [
            (Topic.TIMELINE, bucket.timeline(step)),
            (Topic.CRAWLERS, bucket.crawlers()),
            (Topic.POLLERS, bucket.pollers()),
            *(each for scope in Scope for each in bucket.keys(scope, firsts)),
        ]
        yield from (_parcel(0, *each) for each in found)
        pages = bucket.pages()
        buckets = pages["path"].to_numpy() % count
        for number, rows in parcels.by_number(buckets):
            yield _parcel(number, Topic.PAGES, pages.take(rows))

    def with_few_pages(batches: Batches) -> Batches:
        for topic, table in _opened(batches).items():
            yield _parcel(0, topic, _busiest(table) if topic is Topic.PAGES else table)

    counted = parcels.each_bucket(observed, of_bucket, PARCELS, among="")
    return _opened(iter(parcels.by_bucket(counted, with_few_pages, PARCELS).toArrow().to_batches()))


def summed(table: pa.Table, *keys: str) -> pa.Table:
    """A request's id is that of the first row, and every other column a sum."""
    how = {n: "first" if n in REQUEST_ID else "sum" for n in table.column_names if n not in keys}
    sums = table.group_by(keys, use_threads=False).aggregate(list(how.items()))
    return sums.rename_columns({f"{name}_{way}": name for name, way in how.items()})


def _busiest(pages: pa.Table) -> pa.Table:
    whole = summed(pages, "site", "path")
    return whole.take(pc.select_k_unstable(whole, MOST_PAGES, PAGE_ORDER))


def _parcel(bucket: int, topic: Topic, table: pa.Table) -> pa.RecordBatch:
    return parcels.parcel(bucket, table.replace_schema_metadata({"topic": topic}))


def _opened(batches: Batches) -> Figures:
    parts = defaultdict(list)
    for batch in parcels.contents(batches):
        parts[Topic(batch.schema.metadata[b"topic"].decode())].append(batch)
    return {topic: pa.Table.from_batches(some) for topic, some in parts.items()}


class _Bucket:
    def __init__(self, seen: Observations, stopped: Mask) -> None:
        self._seen, self._stopped = seen, stopped
        self._kept = np.flatnonzero(seen.shows("kept"))

    def timeline(self, step: int) -> pa.Table:
        starts = self._seen["time"] // (1000 * step) * step
        rows, counts = self._counted(self._kept, starts[self._kept], unjudged="shielded")
        return pa.table({"start": starts[rows], **counts})

    def crawlers(self) -> pa.Table:
        labels = self._seen.at("crawler_label", self._kept)
        rows, counts = self._counted(self._kept, labels, verified="verified", impostor="impostor")
        return pa.table({"label": self._seen.text("crawler_label", rows), **counts})

    def pages(self) -> pa.Table:
        seen = self._seen
        rows = np.flatnonzero(seen["path"] != ABSENT)
        pairs = numbered(seen.at("path", rows)).astype(np.int64) << 32 | seen.at("site", rows)
        rows, counts = self._counted(rows, pairs)
        page = {"site": seen.text("site", rows), "path": seen.at("path", rows)}
        return pa.table(page | counts | self._ids(rows))

    def keys(self, scope: Scope, firsts: pa.Table) -> Iterator[tuple[Topic, pa.Table]]:
        """What each decided key sent, and its last requests before its first decision."""
        seen, decisions = self._seen, in_scope(firsts, scope)
        rows, ours, theirs = under(seen, scope, decisions)
        which = pc.index_in(pa.array(ours), pa.array(theirs)).to_numpy().astype(np.int64)
        numbers, stopped = decisions["n"].to_numpy(), self._stopped[rows]
        pairs = which << 32 | seen.at("client_key", rows)
        counted = {
            "requests": which,
            "stopped": which[stopped],
            "clients": which[is_first(numbered(pairs))],
            "stopped_clients": which[stopped][is_first(numbered(pairs[stopped]))],
        }
        counts = {name: np.bincount(each, minlength=len(numbers)) for name, each in counted.items()}
        yield Topic.KEYS, pa.table({"n": numbers, **counts}).filter(counts["requests"] > 0)

        time, (start, end) = (
            seen.at("time", rows),
            (millis_of(decisions[name])[which] for name in ("window_start", "found_at")),
        )
        inside = np.flatnonzero((time >= start) & (time <= end))
        inside = inside[np.lexsort((seen.at("line", rows[inside]), time[inside], which[inside]))]
        later = np.searchsorted(which[inside], which[inside], "right") - np.arange(len(inside))
        last = inside[later <= SAMPLES]
        samples = {"n": numbers[which[last]], "time": time[last], **self._ids(rows[last])}
        yield Topic.SAMPLES, pa.table(samples)

    def pollers(self) -> pa.Table:
        """Clients that call one address, unhurried and evenly, for half an hour or more."""
        seen, shows = self._seen, self._seen.shows
        unprompted = shows("not linked") | shows("head")
        rows = np.flatnonzero(unprompted & shows("not shielded") & (seen["path"] != ABSENT))
        clients = seen.keys("client_key")
        rows = rows[in_order(clients[rows])]
        new = begins(clients[rows])
        client, first = np.cumsum(new) - 1, np.flatnonzero(new)
        requests, seconds = np.bincount(client), seen.at("time", rows) // 1000
        last, since = first + requests - 1, (seconds - seconds[first][client]).astype(float)
        changes = begins(seen.at("path", rows), shows("head")[rows], shows("post")[rows]) & ~new
        suspicious = (shows("critical") | shows("failed"))[rows]
        span, mean = since[last], np.bincount(client, since) / requests
        spread = np.sqrt(np.bincount(client, (since - mean[client]) ** 2) / requests)
        # Times spread evenly over a span have a standard deviation of 0.29 of it.
        steady = (
            (np.bincount(client, changes) == 0)
            & (np.bincount(client, suspicious) * 10 <= requests)
            & (requests >= 12)
            & (span >= np.maximum(1800, 9 * requests))
            & (spread >= 0.26 * span)
            & (spread <= 0.33 * span)
        )
        rows = rows[last[steady]]
        about = {name: seen.text(name, rows) for name in ("site", "client_key")}
        found = {"requests": requests[steady], "span": span[steady], **self._ids(rows)}
        return busiest_pollers(pa.table(about | found))

    def _counted(
        self, rows: Numbers, keys: Numbers, **conditions: str
    ) -> tuple[Numbers, dict[str, Numbers]]:
        """For each key one of its rows, and how many are stopped or meet each condition."""
        numbers = numbered(keys)
        masks = {"stopped": self._stopped} | {n: self._seen.shows(c) for n, c in conditions.items()}
        counts = {"requests": np.bincount(numbers)}
        for name, mask in masks.items():
            counts[name] = np.bincount(numbers[mask[rows]], minlength=len(counts["requests"]))
        return rows[is_first(numbers)], counts

    def _ids(self, rows: Numbers) -> dict[str, Numbers]:
        return {name: self._seen.at(name, rows) for name in REQUEST_ID}


def busiest_pollers(pollers: pa.Table) -> pa.Table:
    order = [("requests", "descending"), ("site", "ascending"), ("client_key", "ascending")]
    return pollers.sort_by(order).slice(0, MOST_POLLERS)
