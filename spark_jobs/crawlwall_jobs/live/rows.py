"""What the live job keeps of a request: its evidence, a sample's text, and what erasure seeks."""

from datetime import datetime

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.cleaning.clean import CLEANED, clean
from crawlwall.cleaning.duplicates import identity, is_copy
from crawlwall.cleaning.profile import Census, Figure
from crawlwall.detection.conditions import JUDGED
from crawlwall.detection.evidence import EVIDENCE, with_evidence
from crawlwall.detection.parcels import ONCE
from crawlwall.logs.columns import only
from crawlwall.logs.packed import Step, as_blob
from crawlwall.model.lines import OF_REQUESTS, Outcome
from crawlwall.model.rule_set import RuleSet

_AS_CLEANED = (
    *("site", "client_key", "group_key", "time", "source", "line", "action", "request_id"),
    *("method", "target", "status", "referer", "user_agent"),
    *("host", "browser_headers", "user", "fields"),
)
KEPT = pa.schema(
    [
        *map(CLEANED.field, _AS_CLEANED),
        *pa.schema({"filtered": pa.bool_(), "identity": pa.int64(), ONCE: pa.int64()}),
        *EVIDENCE,
    ]
)

TAKEN_IN = pa.schema({"blob": pa.binary(), "census": pa.binary()})


def census_at(now: datetime, usable: pl.Expr) -> Census:
    received, time = pl.col("received").dt.epoch(), pl.when(usable).then("time").dt.epoch()
    figures = {
        "usable": Figure(usable.cast(pl.Int64)),
        "oldest": Figure(time, "min"),
        "newest": Figure(time, "max"),
        "first_received": Figure(received, "min"),
        "last_received": Figure(received, "max"),
    }
    return Census(now, by={"stream": pl.col("stream")}, also=figures)


def is_usable(first: datetime, last: datetime) -> pl.Expr:
    is_request = pl.col("outcome").is_in(OF_REQUESTS)
    return is_request & pl.sql_expr(JUDGED) & pl.col("time").is_between(first, last)


def is_not_from(sources: list[str]) -> pl.Expr:
    return ~pl.col("source").is_in(sources)


def taken_in(
    parse: Step, rules: RuleSet, key: bytes, usable: pl.Expr, census: Census, messages: pl.DataFrame
) -> pl.DataFrame:
    """A row of `TAKEN_IN`: the usable requests, and the count of all lines."""
    lines = _cleaned(parse(messages), rules, key)
    requests = with_evidence(lines.filter(usable), rules).select(KEPT.names)
    return as_blob(requests).with_columns(census=as_blob(census.count(lines))["blob"])


def _cleaned(parsed: pl.DataFrame, rules: RuleSet, key: bytes) -> pl.DataFrame:
    """A message that was read twice, and a collector's event that was sent twice, agree in `once`.

    Only an id from another log is kept.
    """
    identities = identity(parsed)
    ours = parsed["action"].is_not_null() & identities.is_not_null()
    message = parsed["partition", "line", "time"].hash_rows().reinterpret(signed=True)
    lines = clean(parsed, rules, key, detail_of_filtered=False)
    return lines.with_columns(
        identities.zip_with(ours, message).alias(ONCE),
        request_id=only(~ours, lines["request_id"]),
        identity=only(~ours, identities),
        filtered=pl.col("outcome") == Outcome.FILTERED.value,
    )


def without_resends(rows: DataFrame) -> DataFrame:
    """Of requests with an id from another log. A visitor may have chosen that."""
    identified = F.col("request_id").isNotNull()
    messages = rows.where(identified).dropDuplicates([ONCE])
    flagged = messages.withColumn("is_copy", is_copy("identity", "source", "line"))
    return rows.where(~identified).unionByName(flagged.where("not is_copy").drop("is_copy"))
