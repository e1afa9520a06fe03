"""From requests to parcels of observations."""

from collections.abc import Iterable
from functools import partial

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from crawlwall.detection.evidence import EVIDENCE, HASHED, NEEDED, with_evidence
from crawlwall.detection.observations import BITS
from crawlwall.detection.parcels import ONCE, PARCELS, bucket_count, by_network
from crawlwall.logs.bridge import Batches, evened
from crawlwall.logs.packed import Packed
from crawlwall.model.rule_set import RuleSet

REQUEST_ID = ("source_hash", "line")

OBSERVED = ("site", "client_key", "group_key", "time", "line", *EVIDENCE.names)
_VALUES = {f"{name}_hash": name for name in HASHED}


def request_id() -> dict[str, Column]:
    """What tells the requests of a scan apart."""
    return dict(zip(REQUEST_ID, (F.xxhash64("source"), F.col("line")), strict=True))


def observe(requests: DataFrame, rules: RuleSet, *, shielded_too: bool = False) -> DataFrame:
    """The `filtered` requests are among those given: they show who loads assets."""
    count = bucket_count(requests.sparkSession)

    def work(batches: Iterable[pa.RecordBatch]) -> Batches:
        return observed(evened(batches), rules, count, shielded_too=shielded_too)

    return requests.select(*NEEDED).mapInArrow(work, from_arrow_schema(PARCELS))


def observed(
    requests: Iterable[pl.DataFrame], rules: RuleSet, count: int, *, shielded_too: bool = False
) -> Batches:
    """In `count` buckets. With `shielded_too`, all are observed as if they were judged."""
    batches = (with_evidence(batch, rules) for batch in requests)
    if shielded_too:
        as_if_judged = pl.col("signs") & ~BITS["shielded"] | BITS["judged"]
        batches = (batch.with_columns(as_if_judged) for batch in batches)
    return _parcels(count, batches)


def as_parcels(evidence: Packed) -> DataFrame:
    """Of batches that have the columns of `OBSERVED`, and perhaps `ONCE`."""
    return evidence.mapped(partial(_parcels, bucket_count(evidence.blobs.sparkSession)), PARCELS)


def _parcels(count: int, batches: Iterable[pl.DataFrame]) -> Batches:
    return by_network(count, map(_observations, batches))


def _observations(batch: pl.DataFrame) -> pa.Table:
    chosen = batch.select(*OBSERVED, *[ONCE] * (ONCE in batch.columns))
    whole = chosen.with_columns(pl.col(pl.String).fill_null(""), pl.col("time").dt.epoch("ms"))
    return whole.rename(_VALUES).to_arrow(compat_level=pl.CompatLevel.newest())
