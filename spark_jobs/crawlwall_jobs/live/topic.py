"""Reading the topic from a moment in time."""

import json
from datetime import datetime

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming.query import StreamingQuery

from crawlwall.settings import Settings
from crawlwall_jobs.messages import kafka_reader

MOST_IN_A_BATCH = 100_000


def stream(spark: SparkSession, settings: Settings, start: datetime) -> DataFrame:
    reader = kafka_reader(spark.readStream, settings).options(**_from(settings, start))
    return reader.option("maxOffsetsPerTrigger", MOST_IN_A_BATCH).load()


def between(spark: SparkSession, settings: Settings, start: datetime, end: datetime) -> DataFrame:
    reader = kafka_reader(spark.read, settings).options(**_from(settings, start))
    return reader.option("endingTimestamp", _millis(end) + 1).load()


def backlog(query: StreamingQuery) -> int:
    """The messages that the last batch left for later ones."""
    progress = query.lastProgress
    if not progress:
        return 0
    source = json.loads(progress.json)["sources"][0]
    latest, read = (
        sum(sum(partitions.values()) for partitions in (source[name] or {}).values())
        for name in ("latestOffset", "endOffset")
    )
    return max(int(latest - read), 0)


def _from(settings: Settings, start: datetime) -> dict[str, str]:
    return {
        "subscribe": settings.kafka_topic,
        "startingTimestamp": str(_millis(start)),
        "startingOffsetsByTimestampStrategy": "latest",
        # What retention took is too old to act on. The ingest job reports it.
        "failOnDataLoss": "false",
        "kafkaConsumer.pollTimeoutMs": "15000",
        "kafka.default.api.timeout.ms": "10000",
        "kafka.request.timeout.ms": "10000",
        "kafka.max.poll.records": "5000",
    }


def _millis(time: datetime) -> int:
    return int(time.timestamp() * 1000)
