"""From Kafka to parsed lines, for the ingest and live jobs alike."""

from functools import partial

from pyspark.sql import DataFrameReader
from pyspark.sql.streaming.readwriter import DataStreamReader

from crawlwall.kafka import spark_options
from crawlwall.logs.known_ranges import proxy_ranges
from crawlwall.logs.messages import Layouts, check_settings, parse_messages
from crawlwall.logs.packed import Step
from crawlwall.model.rule_set import RuleSet
from crawlwall.settings import Settings


def kafka_reader[Reader: (DataFrameReader, DataStreamReader)](
    reader: Reader, settings: Settings
) -> Reader:
    """The caller adds the topic and the offsets."""
    check_settings(settings)
    # Kafka's default would also give the messages of a shipper's aborted transactions.
    options = {**spark_options(settings), "kafka.isolation.level": "read_committed"}
    # Spark asks only for what is there. The consumer asks ahead, and its next call waits for that.
    options["kafka.fetch.max.wait.ms"] = "5"
    return reader.format("kafka").options(includeHeaders="true", **options)


def parser(layouts: Layouts, rules: RuleSet, settings: Settings) -> Step:
    """For batches of `as_messages`. It holds no setting, since it is sent to the executors."""
    proxies = proxy_ranges(settings.trusted_proxies)
    return partial(parse_messages, layouts=layouts, proxies=proxies, headers=rules.secret_headers)
