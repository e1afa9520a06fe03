"""What a batch says of the web servers that wrote it."""

from collections.abc import Iterable
from typing import NamedTuple

from pyspark.sql import Column, Row
from pyspark.sql import functions as F

from crawlwall.lake.duplicates import Span
from crawlwall.model.durations import from_micros
from crawlwall.model.ingest import combined
from crawlwall.model.lines import Outcome
from crawlwall.model.quality import ServerProfile

MOST_SERVERS = 2000

_LONGEST_NAME = 200
_YEAR_6500 = 2**57
_REQUESTS = (Outcome.KEPT.value, Outcome.FILTERED.value)


class Served(NamedTuple):
    servers: list[ServerProfile]
    """The busiest, if a log's field for the server holds something else."""
    spans: list[Span]
    """They cover the times of all requests with an id."""


def keys() -> list[Column]:
    """For `profile.aggregates`. A log that names no server is taken to be its shipper's."""
    name = F.trim(
        F.left(F.coalesce("server", F.substring_index("source", "/", 1)), F.lit(_LONGEST_NAME))
    )
    # By day too, so that one line with a wild date does not stretch a span over the whole lake.
    by = {"server": name, "day": F.floor(F.unix_micros("time") / 86_400e6)}
    return [F.when(F.col("outcome").isin(*_REQUESTS), key).alias(n) for n, key in by.items()]


def figures() -> list[Column]:
    # Some topics take a producer's word for the time, even beyond what Python and MySQL can hold.
    time, received = F.unix_micros("time"), F.least(F.unix_micros("received"), F.lit(_YEAR_6500))
    delay, identified = (received - time) / 1e6, F.when(F.col("fingerprint").isNotNull(), time)
    return [
        F.max("connections").alias("peak_connections"),
        F.min(received).alias("first_received"),
        F.max(received).alias("last_received"),
        F.min(delay).alias("least_delay"),
        F.sum(delay).alias("delay_sum"),
        F.sum(delay * delay).alias("delay_squares"),
        F.min(identified).alias("first_identified"),
        F.max(identified).alias("last_identified"),
    ]


def served(rows: Iterable[Row]) -> Served:
    days, spans = [], []
    for row in (row for row in rows if row.outcome in _REQUESTS):
        times = {key: from_micros(row[key]) for key in ("first_received", "last_received")}
        days.append(ServerProfile(**row.asDict() | times, requests=row.lines))
        if row.first_identified is not None:
            spans.append((row.first_identified, row.last_identified))
    busiest = sorted(combined(days), key=lambda server: -server.requests)[:MOST_SERVERS]
    return Served(busiest, spans)
