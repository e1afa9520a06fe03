"""Each site's number of clients, and a random share of the requests, from one pass over them.

Clients are counted by their smallest hashes: the more there are, the closer those lie together.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from crawlwall.detection.findings import MOST_SITES
from crawlwall.logs.bridge import Batches, as_table, for_spark
from crawlwall.logs.packed import Packed
from crawlwall_jobs.live.rows import KEPT

_UNITS = pa.schema(map(KEPT.field, ("site", "client_key", "network_key", "filtered", "line")))
_ROWS = _UNITS.append(pa.field("hash", pa.int64()))
"""A sampled request has no hash."""
_SMALLEST = 1024
"""Fewer clients are counted exactly, and more within about 3%."""


class Headcount(NamedTuple):
    clients: dict[str, int]
    sample: pa.Table


def headcount(requests: Packed, share: float) -> Headcount:
    def work(batches: Iterator[pl.DataFrame]) -> Batches:
        hashes = []
        for batch in batches:
            hashed = (pl.col("client_key").hash() // 2).cast(pl.Int64)
            hashes.append(_smallest([batch.select("site", hash=hashed)]))
            yield from for_spark(batch.sample(fraction=share).with_columns(hash=None), _ROWS)
        if hashes:
            absent = dict.fromkeys(set(_UNITS.names) - {"site"})
            yield from for_spark(_smallest(hashes).with_columns(**absent), _ROWS)

    rows = pl.DataFrame(requests.reading(*_UNITS.names).mapped(work, _ROWS).toArrow())
    spacing = pl.col("hash").max() / 2.0**63
    count = pl.when(pl.len() < _SMALLEST).then(pl.len()).otherwise((_SMALLEST - 1) / spacing)
    smallest = _smallest([rows.select("site", "hash").drop_nulls("hash")])
    clients = smallest.group_by("site").agg(n=count.cast(pl.Int64))
    return Headcount(dict(clients.rows()), as_table(rows.filter(pl.col("hash").is_null()), _UNITS))


def _smallest(hashes: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Of the busiest sites."""
    by_site = pl.concat(hashes).group_by("site").agg(pl.col("hash").unique().bottom_k(_SMALLEST))
    return by_site.top_k(MOST_SITES, by=pl.col("hash").list.len()).explode("hash")
