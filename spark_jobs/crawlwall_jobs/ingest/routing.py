"""Stored requests go on to a topic for each of their tags, at least once.

They are read back from the lake, so a topic that is down holds up routing, but never the lake.
"""

from pyspark.sql import Column
from pyspark.sql import functions as F

from crawlwall.kafka import spark_options
from crawlwall.lake.lake import Lake
from crawlwall.lake.runs import Runs
from crawlwall.lake.tables import REQUESTS
from crawlwall.settings import Settings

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
            stored = lake.read(REQUESTS)
            ours = F.col("batch").between(run.first_batch or 0, run.last_batch or 0)
            topics = F.array(*(F.when(_has(tag), to) for tag, to in settings.lake_routes.items()))
            request = F.struct(*(name for name in stored.columns if name not in _INTERNAL))
            records = stored.where(ours & ~F.col("filtered")).select(
                F.explode(F.array_distinct(F.array_compact(topics))).alias("topic"),
                F.col("client").alias("key"),
                F.to_json(request).alias("value"),
            )
            records.write.format("kafka").options(**spark_options(settings), **_PRODUCER).save()
        runs.routed(run)


def _has(tag: str) -> Column:
    group, _, value = tag.partition("=")
    found = F.try_element_at("tags", F.lit(group))
    return found == value if value else found.isNotNull()
