"""From Kafka to cleaned lines, for the ingest and live jobs alike."""

from collections.abc import Callable
from typing import TypeVar

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrameReader
from pyspark.sql.streaming.readwriter import DataStreamReader

from crawlwall.cleaning.clean import clean
from crawlwall.kafka import spark_options
from crawlwall.logs.known_ranges import proxy_ranges
from crawlwall.logs.messages import Layouts, check_settings, parse_messages
from crawlwall.model.rule_set import RuleSet
from crawlwall.settings import Settings

ORIGIN = pa.schema({"partition": pa.int32(), "received": pa.timestamp("us", "UTC")})
"""With `line`, which is the offset."""

Reader = TypeVar("Reader", DataFrameReader, DataStreamReader)


def kafka_reader(reader: Reader, settings: Settings) -> Reader:
    """The caller adds the topic and the offsets."""
    check_settings(settings)
    # Kafka's default would also give the messages of a shipper's aborted transactions.
    options = {**spark_options(settings), "kafka.isolation.level": "read_committed"}
    return reader.format("kafka").options(includeHeaders="true", **options)


def cleaner(
    layouts: Layouts, rules: RuleSet, settings: Settings, *, detail_of_filtered: bool = True
) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """For batches of `as_lines`: one row of `clean` for each. Duplicates are not flagged yet."""
    proxies, key = proxy_ranges(settings.trusted_proxies), settings.key_for_masking()

    def cleaned(lines: pl.DataFrame) -> pl.DataFrame:
        parsed = parse_messages(lines, layouts, proxies, rules.secret_headers)
        return clean(parsed, rules, key, detail_of_filtered=detail_of_filtered)

    return cleaned
