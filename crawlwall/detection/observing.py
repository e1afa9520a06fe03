"""From requests to parcels of observations."""

from collections.abc import Iterable
from functools import partial

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from crawlwall.cleaning.clean import CLEANED
from crawlwall.detection.evidence import EVIDENCE, HASHED, NEEDED, with_evidence
from crawlwall.detection.observations import BITS
from crawlwall.detection.parcels import ONCE, PARCELS, bucket_count, packed
from crawlwall.logs.bridge import Batches, as_table
from crawlwall.model.rule_set import RuleSet

REQUEST_ID = ("source_hash", "line")

_OBSERVED = pa.schema(
    [*map(CLEANED.field, ("site", "client_key", "group_key", "time", "line")), *EVIDENCE]
)
_VALUES = {f"{name}_hash": name for name in HASHED}


def request_id() -> dict[str, Column]:
    """What tells the requests of a scan apart."""
    return dict(zip(REQUEST_ID, (F.xxhash64("source"), F.col("line")), strict=True))


def observe(requests: DataFrame, rules: RuleSet, *, shielded_too: bool = False) -> DataFrame:
    """The `filtered` requests are among those given: they show who loads assets."""
    count = bucket_count(requests.sparkSession)

    def work(batches: Iterable[pa.RecordBatch]) -> Batches:
        return observed(map(pl.DataFrame, batches), rules, count, shielded_too=shielded_too)

    return requests.select(*NEEDED).mapInArrow(work, from_arrow_schema(PARCELS))


def observed(
    requests: Iterable[pl.DataFrame], rules: RuleSet, count: int, *, shielded_too: bool = False
) -> Batches:
    """In `count` buckets. With `shielded_too`, all are observed as if they were judged."""
    batches = (with_evidence(batch, rules) for batch in requests)
    if shielded_too:
        as_if_judged = pl.col("signs") & ~BITS["shielded"] | BITS["judged"]
        batches = (batch.with_columns(as_if_judged) for batch in batches)
    return _packed(count, (as_table(batch, _OBSERVED) for batch in batches))


def as_parcels(evidence: DataFrame) -> DataFrame:
    """Of stored rows that have their `EVIDENCE`."""
    rows = evidence.select(*_OBSERVED.names, *[ONCE] * (ONCE in evidence.columns))
    return rows.mapInArrow(
        partial(_packed, bucket_count(rows.sparkSession)), from_arrow_schema(PARCELS)
    )


def _packed(count: int, batches: Iterable[pa.Table | pa.RecordBatch]) -> Batches:
    return packed(count, map(_observations, batches))


def _observations(batch: pa.Table | pa.RecordBatch) -> pa.Table:
    columns = {
        _VALUES.get(name, name): column.fill_null("") if column.type == pa.string() else column
        for name, column in zip(batch.column_names, batch.columns, strict=True)
    }
    micros = columns["time"].cast(pa.int64()).to_numpy()
    return pa.table(columns | {"time": micros // 1000})
