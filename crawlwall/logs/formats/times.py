"""Times as logs write them. One without an offset is never read, so no zone setting matters."""

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.columns import before, swap
from crawlwall.logs.formats import clf

# Python and Java read these alike.
ISO_SHAPE = r"[1-9]\d{3}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)"
EPOCH_SHAPE = r"\d{9,10}(?:\d{3}){0,3}(?:\.\d{1,18})?|\d\.\d{1,18}[eE]\+?(?:0?[89]|1[124578])"


def is_time(text: str) -> bool:
    return bool(re.fullmatch(f"{ISO_SHAPE}|{EPOCH_SHAPE}|{clf.TIME_SHAPE}", text, re.ASCII))


def iso_time(text: Column) -> Column:
    return F.when(text.rlike(rf"^{ISO_SHAPE}\z"), text.try_cast("timestamp"))


def epoch_time(text: Column) -> Column:
    """Seconds, milliseconds, microseconds or nanoseconds, for dates from 1973 to 2286.

    All four begin with the same digits, and the first sixteen are the microseconds. Before
    September 2001 there is one digit fewer.
    """
    digits = swap(before(before(text, "e"), "E"), ".", "")
    early = (F.octet_length(before(text, ".")) % 3 == 0) | text.rlike(r"^.\..*[eE]\+?(0?8|1[147])$")
    width = F.when(early, 15).otherwise(16)
    micros = F.rpad(digits, width, "0").try_cast("bigint")
    return F.when(text.rlike(rf"^(?:{EPOCH_SHAPE})\z"), F.timestamp_micros(micros))


def with_any_time(frame: DataFrame, text: Column) -> tuple[DataFrame, Column]:
    frame, local = clf.with_time(frame, F.when(text.contains("/"), text))
    return frame, F.coalesce(iso_time(text), epoch_time(text), local)
