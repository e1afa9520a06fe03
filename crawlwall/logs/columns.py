"""Small operations on the columns of a batch, which parsing and cleaning share.

Polars does what most rows need. The rest is plain Python, called once for each distinct value.
"""

from collections.abc import Callable, Mapping
from typing import Any

import polars as pl
import pyarrow as pa
from polars import Series
from xxhash import xxh64_intdigest

TEXT = pl.String()
TIME = pl.Datetime("us", "UTC")
TEXT_MAP = pl.Map(TEXT, TEXT)


def cut(text: Series, separator: str) -> list[Series]:
    """Up to the first separator, or all of the text. And what follows it, or null."""
    return text.str.splitn(separator, 2).struct.unnest().get_columns()


def pieces(text: Series, separator: str, count: int) -> list[Series]:
    """The first so many. Those that a text lacks are null."""
    return text.str.split_exact(separator, count - 1).struct.unnest().get_columns()


def after_last(text: Series, separator: str) -> Series:
    return text.str.split(separator).list.last()


def has(text: Series, part: str) -> Series:
    return text.str.contains(part, literal=True)


def swap(text: Series, old: str, new: str) -> Series:
    return text.str.replace_all(old, new, literal=True)


def joined(*parts: Series | str, separator: str = "") -> Series:
    """Those that are null are left out, with their separator."""
    whole = pl.concat_str(map(pl.lit, parts), separator=separator, ignore_nulls=True)
    return pl.select(whole).to_series()


def only(condition: Series, values: Series) -> Series:
    """Null elsewhere, which later steps pass over at no cost."""
    return values.zip_with(condition, values.clear(1))


def first_of(*values: Series) -> Series:
    return pl.select(pl.coalesce(values)).to_series()


def cases(*choices: tuple[Series, str]) -> Series:
    """The text beside the first condition that holds, or null."""
    return pl.select(pl.coalesce(pl.when(c).then(pl.lit(str(t))) for c, t in choices)).to_series()


def present(text: Series) -> Series:
    """Null for the ways in which logs write an absent value."""
    return only((text != "") & (text != "-"), text)


def number(text: Series, kind: pl.DataType) -> Series:
    return text.cast(kind, strict=False)


def as_map(values: Mapping[str, Series]) -> Series:
    """Without the entries that are null."""
    entries = (
        pl.concat_list(pl.struct(key=pl.lit(name), value=value)) for name, value in values.items()
    )
    known = pl.concat_list(entries).list.filter(pl.element().struct["value"].is_not_null())
    return pl.select(known.cast(TEXT_MAP)).to_series()


def dictionary_encoded(values: Series) -> pa.DictionaryArray:
    """Only the distinct texts are copied."""
    return values.to_arrow(compat_level=pl.CompatLevel.newest()).dictionary_encode()


def on_distinct(values: Series, function: Callable[[Series], Series]) -> Series:
    """Null stays null."""
    encoded = dictionary_encoded(values)
    return function(Series(encoded.dictionary)).gather(Series(encoded.indices))


def by_value(values: Series, function: Callable[[str], Any], kind: pl.DataType = TEXT) -> Series:
    """A function that gives a row of a `Struct` returns a tuple."""

    def each(distinct: Series) -> Series:
        results = list(map(function, distinct.to_list()))
        if isinstance(kind, pl.Struct):
            return pl.DataFrame(results, kind.to_schema(), orient="row").to_struct()
        return Series(values=results, dtype=kind)

    return on_distinct(values, each)


def stable_hash(texts: Series) -> Series:
    """As Spark's `xxhash64`, for texts that seldom repeat. It never changes."""
    hashes = [xxh64_intdigest(text, 42) for text in texts.fill_null("").cast(pl.Binary).to_list()]
    return only(
        texts.is_not_null(), Series(values=hashes, dtype=pl.UInt64).reinterpret(signed=True)
    )


def quick_hash(texts: Series) -> Series:
    """Equal in all processes that have the same Polars."""
    return only(texts.is_not_null(), texts.hash().reinterpret(signed=True))


def where(values: Series, test: Callable[[str], object]) -> Series:
    """False for null."""
    return by_value(values, lambda value: bool(test(value)), pl.Boolean()).fill_null(False)


def amended(text: Series, unusual: Series, function: Callable[[str], str | None]) -> Series:
    if not unusual.any():
        return text
    return by_value(only(unusual, text), function).zip_with(unusual, text)
