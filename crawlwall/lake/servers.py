"""What a batch says of the web servers that wrote it."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl
from polars import Expr, col

from crawlwall.cleaning.profile import Figure, Row
from crawlwall.lake.duplicates import Span
from crawlwall.model.durations import from_micros
from crawlwall.model.ingest import combined
from crawlwall.model.lines import OF_REQUESTS
from crawlwall.model.quality import ServerProfile

MOST_SERVERS = 2000

_LONGEST_NAME = 200
_YEAR_6500 = 2**57


class Served(NamedTuple):
    servers: list[ServerProfile]
    """The busiest, if a log's field for the server holds something else."""
    spans: list[Span]
    """They cover the times of all requests with an id."""


def keys() -> dict[str, Expr]:
    """For a `Census`. A log that names no server is taken to be its shipper's."""
    shipper = col("source").str.splitn("/", 2).struct[0]
    name = pl.coalesce("server", shipper).str.head(_LONGEST_NAME).str.strip_chars(" ")
    # By day too, so that one line with a wild date does not stretch a span over the whole lake.
    by = {"server": name, "day": col("time").dt.epoch("d")}
    return {n: pl.when(col("outcome").is_in(OF_REQUESTS)).then(key) for n, key in by.items()}


def figures() -> dict[str, Figure]:
    # Some topics take a producer's word for the time, even beyond what Python and MySQL can hold.
    time, received = col("time").dt.epoch(), col("received").dt.epoch().clip(None, _YEAR_6500)
    delay = (received - time) / 1e6
    identified = pl.when(col("fingerprint").is_not_null()).then(time)
    return {
        "peak_connections": Figure(col("connections"), "max"),
        "first_received": Figure(received, "min"),
        "last_received": Figure(received, "max"),
        "least_delay": Figure(delay, "min"),
        "delay_sum": Figure(delay),
        "delay_squares": Figure(delay * delay),
        "first_identified": Figure(identified, "min"),
        "last_identified": Figure(identified, "max"),
    }


def served(rows: Iterable[Row]) -> Served:
    days, spans = [], []
    for row in (row for row in rows if row["outcome"] in OF_REQUESTS):
        times = {key: from_micros(row[key]) for key in ("first_received", "last_received")}
        days.append(ServerProfile(**row | times, requests=row["lines"]))
        if row["first_identified"] is not None:
            spans.append((row["first_identified"], row["last_identified"]))
    busiest = sorted(combined(days), key=lambda server: -server.requests)[:MOST_SERVERS]
    return Served(busiest, spans)
