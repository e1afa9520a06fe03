"""Which requests are copies of others. They may lie in any batch, so Spark compares them."""

from pyspark.sql import Column, Window
from pyspark.sql import functions as F

MOST_RESENDS = 5


def is_copy(identity: str, *order: str) -> Column:
    """Of the requests with one id, true for all but the first in this order.

    They must also agree in `identity`, which stands for time, client and target: some proxies let
    the visitor choose the id. For the same reason, many copies in one source are a flood under one
    id, and are all kept, unless they have an `action`: that is from Crawlwall's collector, which
    makes its own ids.
    """
    copies = Window.partitionBy(identity, "request_id")
    place = F.row_number().over(copies.orderBy(*order))
    in_source = F.count("*").over(copies.orderBy("source").rangeBetween(0, 0))
    return (place > 1) & ((in_source <= MOST_RESENDS) | F.col("action").isNotNull())
