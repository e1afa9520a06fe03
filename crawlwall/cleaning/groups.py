"""A request's group: its agent, the way it came, and its kind of page.

nginx computes the same key, so it is made of plain string operations, before masking.
"""

from pyspark.sql import Column
from pyspark.sql import functions as F

from crawlwall.logs.columns import after_last


def group_key() -> Column:
    """Such as `9A3C01F2-5B7E11/hotel`."""
    protocol = F.col("protocol")
    major = (
        F.when(protocol.startswith("HTTP/2"), "2 ")
        .when(protocol.startswith("HTTP/3"), "3 ")
        .otherwise("1 ")
    )
    origin = F.substring_index(F.coalesce("referer", F.lit("")), "/", 3)
    agent = F.coalesce("user_agent", F.lit(""))
    return F.concat(
        _digest(agent), F.lit("-"), _digest(F.concat(major, origin)), F.lit("/"), _section()
    )


def _digest(text: Column) -> Column:
    return F.hex(F.crc32(text.cast("binary")))


def _section() -> Column:
    path = F.col("path")
    first = after_last(F.substring_index(path, "/", 2), "/")
    return F.when(path.rlike("^/[a-z_-]{1,24}/"), first).otherwise("")
