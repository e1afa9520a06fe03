"""What the live job keeps of a request: its evidence, a sample's text, and what erasure seeks."""

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from crawlwall.cleaning.clean import CLEANED, clean
from crawlwall.cleaning.duplicates import identity, is_copy
from crawlwall.detection.evidence import EVIDENCE, with_evidence
from crawlwall.detection.parcels import ONCE
from crawlwall.logs.columns import only
from crawlwall.logs.messages import Layouts, as_messages
from crawlwall.logs.packed import Packed
from crawlwall.model.lines import Outcome
from crawlwall.model.rule_set import RuleSet
from crawlwall.settings import Settings
from crawlwall_jobs.messages import parser

_OF_REQUESTS = (
    *("site", "client_key", "group_key", "time", "source", "line", "action", "request_id"),
    *("method", "target", "status", "referer", "user_agent"),
    *("host", "browser_headers", "user", "fields"),
)
KEPT = pa.schema(
    [
        *map(CLEANED.field, _OF_REQUESTS),
        *pa.schema({"filtered": pa.bool_(), "identity": pa.int64(), ONCE: pa.int64()}),
        *EVIDENCE,
    ]
)
SCHEMA = from_arrow_schema(KEPT)


def as_rows(records: DataFrame, layouts: Layouts, rules: RuleSet, settings: Settings) -> Packed:
    """Every line as `clean` leaves it, with the columns of `KEPT`."""
    parse, key = parser(layouts, rules, settings), settings.key_for_masking()
    return Packed.of(as_messages(records), lambda batch: _rows(parse(batch), rules, key))


def _rows(parsed: pl.DataFrame, rules: RuleSet, key: bytes) -> pl.DataFrame:
    """A message that was read twice, and a collector's event that was sent twice, agree in `once`.

    Only an id from another log is kept.
    """
    identities = identity(parsed)
    ours = parsed["action"].is_not_null() & identities.is_not_null()
    message = parsed["partition", "line", "time"].hash_rows().reinterpret(signed=True)
    lines = clean(parsed, rules, key, detail_of_filtered=False)
    rows = lines.with_columns(
        identities.zip_with(ours, message).alias(ONCE),
        request_id=only(~ours, lines["request_id"]),
        identity=only(~ours, identities),
        filtered=pl.col("outcome") == Outcome.FILTERED.value,
    )
    return with_evidence(rows, rules)


def without_resends(rows: DataFrame) -> DataFrame:
    """Of requests with an id from another log. A visitor may have chosen that."""
    identified = F.col("request_id").isNotNull()
    messages = rows.where(identified).dropDuplicates([ONCE])
    flagged = messages.withColumn("is_copy", is_copy("identity", "source", "line"))
    return rows.where(~identified).unionByName(flagged.where("not is_copy").drop("is_copy"))
