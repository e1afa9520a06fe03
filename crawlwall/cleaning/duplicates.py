"""Which requests are copies of others. They may lie in any batch, so Spark compares them."""

import polars as pl
from pyspark.sql import Column, Window
from pyspark.sql import functions as F

from crawlwall.logs.columns import joined, only, stable_hash

MOST_RESENDS = 5


def identity(requests: pl.DataFrame) -> pl.Series:
    """A hash of the id, time, client, method and target. Null without an id.

    Some proxies let the visitor choose the id. The collector's own, which come with an `action`,
    need only the time beside them.
    """
    ids = requests["request_id"]
    if not ids.count():
        return ids.cast(pl.Int64)
    theirs = (
        only(requests["action"].is_null(), requests[n]) for n in ("client", "method", "target")
    )
    whole = only(ids.is_not_null(), joined(ids, *theirs, separator=" "))
    return stable_hash(whole) ^ requests["time"].dt.epoch()


def is_copy(identities: str, *order: str) -> Column:
    """Of the requests with one `identity`, true for all but the first in this order.

    Many copies in one source are a flood under an id that the visitor chose, and are all kept,
    unless they are from the collector.
    """
    copies = Window.partitionBy(identities, "request_id")
    place = F.row_number().over(copies.orderBy(*order))
    in_source = F.count("*").over(copies.orderBy("source").rangeBetween(0, 0))
    return (place > 1) & ((in_source <= MOST_RESENDS) | F.col("action").isNotNull())
