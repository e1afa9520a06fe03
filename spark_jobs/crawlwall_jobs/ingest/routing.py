"""Stored requests go on to a topic for each of their tags, at least once.

They are read back from the lake, so a topic that is down holds up routing, but never the lake.
"""

from collections.abc import Mapping

from py4j.protocol import Py4JJavaError
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.kafka import spark_options
from crawlwall.lake.lake import Lake
from crawlwall.lake.runs import Runs
from crawlwall.lake.tables import REQUESTS
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.ingest import Run
from crawlwall.settings import Settings
from crawlwall_jobs.ingest.wording import NOT_ROUTED

_INTERNAL = ("fingerprint", "filtered")
_PRODUCER = {
    "kafka.acks": "all",
    "kafka.linger.ms": "20",
    "kafka.batch.size": str(2**18),
    # Escapes can swell a line of 128 KiB past a broker's 1 MiB, which counts packed bytes.
    "kafka.compression.type": "lz4",
    "kafka.max.request.size": str(2**23),
    "kafka.max.block.ms": "20000",
}


def route(lake: Lake, runs: Runs, settings: Settings) -> None:
    for run in runs.unrouted():
        if settings.lake_routes:
            _send(_records(lake.read(REQUESTS), run, settings.lake_routes), settings)
        runs.routed(run)


def _records(stored: DataFrame, run: Run, routes: Mapping[str, str]) -> DataFrame:
    of_run = F.col("batch").between(run.first_batch or 0, run.last_batch or 0)
    topics = F.array(*(F.when(_has(tag), topic) for tag, topic in routes.items()))
    request = F.struct(*(name for name in stored.columns if name not in _INTERNAL))
    return stored.where(of_run & ~F.col("filtered")).select(
        F.explode(F.array_distinct(F.array_compact(topics))).alias("topic"),
        F.col("client").alias("key"),
        F.to_json(request).alias("value"),
    )


def _send(records: DataFrame, settings: Settings) -> None:
    try:
        records.write.format("kafka").options(**spark_options(settings), **_PRODUCER).save()
    except Py4JJavaError as error:
        cause = error.java_exception
        while cause.getCause():
            cause = cause.getCause()
        raise CrawlwallError(
            f"{NOT_ROUTED} ({cause.getMessage()}). The next run tries again; check that the "
            "topics of the setting lake_routes can be written to"
        ) from None


def _has(tag: str) -> Column:
    group, _, value = tag.partition("=")
    found = F.try_element_at("tags", F.lit(group))
    return found == value if value else found.isNotNull()
