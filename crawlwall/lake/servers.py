"""What a batch says of the web servers that wrote it."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.lake.duplicates import Span
from crawlwall.logs.columns import before, from_micros
from crawlwall.model.lines import Outcome
from crawlwall.model.quality import ServerProfile

MOST_SERVERS = 2000

_LONGEST_NAME = 200


class Served(NamedTuple):
    servers: list[ServerProfile]
    """The busiest, if a log's field for the server holds something else."""
    spans: list[Span]
    """They cover the times of all requests with an id."""


def served(lines: DataFrame) -> Served:
    """A log that names no server is taken to be its shipper's."""
    requests = lines.where(F.col("outcome").isin(Outcome.KEPT.value, Outcome.FILTERED.value))
    name = F.trim(F.left(F.coalesce("server", before(F.col("source"), "/")), F.lit(_LONGEST_NAME)))
    time, received = F.unix_micros("time"), F.unix_micros("received")
    delay, identified = (received - time) / 1e6, F.when(F.col("fingerprint").isNotNull(), time)
    # By day too, so that one line with a wild date does not stretch a span over the whole lake.
    rows = requests.groupBy(name.alias("server"), F.floor(time / 86_400e6)).agg(
        F.count("*").alias("requests"),
        F.max("connections").alias("peak_connections"),
        F.min(received).alias("first_received"),
        F.max(received).alias("last_received"),
        F.min(delay).alias("least_delay"),
        F.sum(delay).alias("delay_sum"),
        F.sum(delay * delay).alias("delay_squares"),
        F.min(identified).alias("first"),
        F.max(identified).alias("last"),
    )
    servers: dict[str, ServerProfile] = {}
    spans = []
    for row in rows.collect():
        times = {key: from_micros(row[key]) for key in ("first_received", "last_received")}
        day = ServerProfile(**row.asDict() | times)
        servers[day.server] = servers[day.server].plus(day) if day.server in servers else day
        if row.first is not None:
            spans.append((from_micros(row.first), from_micros(row.last)))
    busiest = sorted(servers.values(), key=lambda server: -server.requests)[:MOST_SERVERS]
    return Served(busiest, spans)
