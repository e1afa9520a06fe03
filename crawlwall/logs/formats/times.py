"""Times as logs write them. One without an offset is never read, so no zone setting matters."""

import re

import polars as pl
from polars import Series

from crawlwall.logs.columns import TIME, cut, first_of, has, number, on_distinct, only, swap
from crawlwall.logs.formats import clf

ISO_SHAPE = r"[1-9]\d{3}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)"
EPOCH_SHAPE = r"\d{9,10}(?:\d{3}){0,3}(?:\.\d{1,18})?|\d\.\d{1,18}[eE]\+?(?:0?[89]|1[124578])"


def is_time(text: str) -> bool:
    return bool(re.fullmatch(f"{ISO_SHAPE}|{EPOCH_SHAPE}|{clf.TIME_SHAPE}", text, re.ASCII))


def iso_time(text: Series) -> Series:
    def read(distinct: Series) -> Series:
        whole = clf.shaped(distinct, ISO_SHAPE)
        usual = whole.str.head(10) + "T" + swap(whole.str.slice(11), "UTC", "Z")
        return clf.instants(usual, "%Y-%m-%dT%H:%M:%S%.f%#z")

    return on_distinct(text, read)


def epoch_time(text: Series) -> Series:
    """Seconds, milliseconds, microseconds or nanoseconds, for dates from 1973 to 2286.

    All four begin with the same digits, and the first sixteen are the microseconds. Before
    September 2001 there is one digit fewer.
    """
    mantissa, exponent = cut(clf.shaped(text, EPOCH_SHAPE).str.to_lowercase(), "e")
    width = cut(mantissa, ".")[0].str.len_bytes() + number(exponent, pl.UInt32()).fill_null(0)
    micros = number(swap(mantissa, ".", "").str.pad_end(16, "0").str.head(16), pl.Int64())
    return (micros // 10).zip_with(width % 3 == 0, micros).cast(TIME)


def any_time(text: Series) -> Series:
    return first_of(iso_time(text), epoch_time(text), clf.local_time(only(has(text, "/"), text)))
