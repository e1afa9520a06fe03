"""A request's group: its agent, the way it came, and its kind of page.

nginx computes the same key, so it is made of plain string operations, before masking.
"""

from zlib import crc32

import polars as pl

from crawlwall.logs.columns import by_value, cases, joined, on_distinct, only


def group_key(requests: pl.DataFrame, wanted: pl.Series) -> pl.Series:
    """Such as `9A3C01F2-5B7E11/hotel`. Null for the requests that are not `wanted`."""
    protocol, agent, referer, path = (
        only(wanted, requests[name].fill_null(""))
        for name in ("protocol", "user_agent", "referer", "path")
    )
    newer = ((protocol.str.starts_with(f"HTTP/{major}"), major) for major in "23")
    origin = on_distinct(referer, lambda each: each.str.extract("^(?:[^/]*/){0,2}[^/]*", 0))
    way = cases(*newer, (wanted, "1")) + " " + origin
    section = on_distinct(path, lambda each: each.str.extract("^/([a-z_-]{1,24})/"))
    return only(wanted, joined(_digest(agent), "-", _digest(way), "/", section))


def _digest(texts: pl.Series) -> pl.Series:
    return by_value(texts, lambda text: f"{crc32(text.encode()):X}")
