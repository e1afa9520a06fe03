"""What a batch says of the web servers that wrote it."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.lake.duplicates import Span
from crawlwall.logs.columns import before, from_micros
from crawlwall.model.ingest import combined
from crawlwall.model.lines import Outcome
from crawlwall.model.quality import ServerProfile

MOST_SERVERS = 2000

_LONGEST_NAME = 200
_YEAR_6500 = 2**57


class Served(NamedTuple):
    servers: list[ServerProfile]
    """The busiest, if a log's field for the server holds something else."""
    spans: list[Span]
    """They cover the times of all requests with an id."""


def served(lines: DataFrame) -> Served:
    """A log that names no server is taken to be its shipper's."""
    requests = lines.where(F.col("outcome").isin(Outcome.KEPT.value, Outcome.FILTERED.value))
    name = F.trim(F.left(F.coalesce("server", before(F.col("source"), "/")), F.lit(_LONGEST_NAME)))
    # Some topics take a producer's word for the time, even beyond what Python and MySQL can hold.
    time, received = F.unix_micros("time"), F.least(F.unix_micros("received"), F.lit(_YEAR_6500))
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
    days, spans = [], []
    for row in rows.collect():
        times = {key: from_micros(row[key]) for key in ("first_received", "last_received")}
        days.append(ServerProfile(**row.asDict() | times))
        if row.first is not None:
            spans.append((row.first, row.last))
    busiest = sorted(combined(days), key=lambda server: -server.requests)[:MOST_SERVERS]
    return Served(busiest, spans)
