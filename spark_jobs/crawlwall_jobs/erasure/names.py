"""The names under which a person is stored."""

import hashlib
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.cleaning.masking import Masker, key_frame, token
from crawlwall.lake import naming
from crawlwall.settings import Settings
from crawlwall_edge.options import BundleOptions
from crawlwall_jobs.erasure.person import Kind, Person


class Known(NamedTuple):
    names: list[str]
    """As `naming` finds them in rows."""
    tokens: list[str]
    digests: list[str]


def known_as(spark: SparkSession, person: Person, settings: Settings) -> Known:
    def keyed(*values: str) -> DataFrame:
        given = spark.createDataFrame(pa.table({"value": values, "plain": [False] * len(values)}))
        return given.crossJoin(key_frame(spark, settings.key_for_masking()))

    value = F.col("value")
    if person.kind is Kind.USER:
        spellings = keyed(person.value, as_in_events(person.value, settings))
        own, of_events = tokens = [row[0] for row in spellings.select(token(value)).collect()]
        names = [naming.USER + own, of_events]
    else:
        # Cleaning leaves a number's country code outside its token.
        inner = naming.tokens_in(Masker(()).masked(value))
        (row,) = keyed(person.value).select(F.array_union(F.array(token(value)), inner)).collect()
        tokens = row[0]
        names = [*(person.keys or [person.value]), *tokens]
    return Known(
        names, tokens, [row[0] for row in keyed(*names).select(naming.digest(value)).collect()]
    )


def as_in_events(cookie: str, settings: Settings) -> str:
    """nginx hashes a cookie before it writes an event."""
    key = BundleOptions.of(settings).cookie_key.get_secret_value()
    return hashlib.sha1(f"{key}{cookie}".encode()).hexdigest()[:16]
