"""What the live job keeps of a request: its evidence, a sample's text, and what erasure seeks."""

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from crawlwall.cleaning.clean import CLEANED, FATE
from crawlwall.cleaning.duplicates import is_copy
from crawlwall.detection.evidence import EVIDENCE, with_evidence
from crawlwall.detection.parcels import ONCE
from crawlwall.logs.bridge import mapped
from crawlwall.logs.columns import hashed, only
from crawlwall.logs.messages import Layouts, as_lines
from crawlwall.model.lines import Outcome
from crawlwall.model.rule_set import RuleSet
from crawlwall.settings import Settings
from crawlwall_jobs.messages import cleaner

_OF_REQUESTS = (
    *("site", "client_key", "group_key", "time", "source", "line", "action", "request_id"),
    *("method", "target", "status", "referer", "user_agent"),
    *("host", "browser_headers", "user", "fields"),
)
_KEPT = pa.schema(
    [
        *map(CLEANED.field, _OF_REQUESTS),
        *pa.schema({"filtered": pa.bool_(), "identity": pa.int64(), ONCE: pa.int64()}),
        *EVIDENCE,
    ]
)
_TAKEN_IN = pa.schema(
    [
        *_KEPT,
        *map(CLEANED.field, ("client", "path", "shield", "session")),
        *map(FATE.field, ("outcome", "reason")),
        *pa.schema({"stream": pa.string(), "received": pa.timestamp("us", "UTC")}),
    ]
)
"""With what the gate and the intake need."""
SCHEMA = from_arrow_schema(_KEPT)


def as_rows(records: DataFrame, layouts: Layouts, rules: RuleSet, settings: Settings) -> DataFrame:
    cleaned = cleaner(layouts, rules, settings, detail_of_filtered=False)
    return mapped(as_lines(records), lambda lines: _rows(cleaned(lines), rules), _TAKEN_IN)


def _rows(cleaned: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    """A message that was read twice, and a collector's event that was sent twice, agree in `once`.

    Only an id from another log is kept.
    """
    ours = cleaned["action"].is_not_null() & cleaned["request_id"].is_not_null()
    message = cleaned.select(pl.format("{} {}", "partition", "line")).to_series()
    name = hashed(cleaned["request_id"].zip_with(ours, message))
    rows = cleaned.with_columns(
        (name ^ cleaned["time"].dt.epoch()).alias(ONCE),
        filtered=pl.col("outcome") == Outcome.FILTERED.value,
        **{n: only(~ours, cleaned[n]) for n in ("request_id", "identity")},
    )
    return with_evidence(rows, rules)


def without_resends(rows: DataFrame) -> DataFrame:
    """Of requests with an id from another log. A visitor may have chosen that."""
    identified = F.col("request_id").isNotNull()
    messages = rows.where(identified).dropDuplicates([ONCE])
    flagged = messages.withColumn("is_copy", is_copy("identity", "source", "line"))
    return rows.where(~identified).unionByName(flagged.where("not is_copy").drop("is_copy"))
