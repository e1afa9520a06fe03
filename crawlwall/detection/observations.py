"""Observations as NumPy columns. A text is held as its place in a list of the distinct ones."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crawlwall.model.indicators import Series

Numbers = NDArray[Any]
Mask = NDArray[np.bool_]

ABSENT = -1
"""In place of a hash or a baseline."""

_SIGNS = (
    *("kept", "page", "asset", "critical", "cross_site", "trapped", "known_offender"),
    *("direct", "linked", "searched", "traced"),
    *("answered", "failed", "client_error", "missing"),
    *("claims_a_browser", "browser", "impossible", "inconsistent"),
    *("welcome", "impostor", "blocked", "challenged", "throttled"),
    *("judged", "shielded", "verified", "head", "post"),
)
BITS = {name: 1 << place for place, name in enumerate(_SIGNS)}
"""Of the column `signs`. `evidence` sets them, and `Baselines` adds what depends on the site."""

_DERIVED: dict[str, Callable[[Observations, Numbers | slice], Numbers]] = {
    "page": lambda seen, rows: np.where(
        seen.at("signs", rows) & BITS["direct"], seen.at("target", rows), seen.at("path", rows)
    ),
    "minute": lambda seen, rows: seen.at("time", rows) // 60_000,
    "hour": lambda seen, rows: seen.at("time", rows) // 3_600_000,
}


class Observations:
    def __init__(self, columns: dict[str, Numbers], texts: dict[str, pa.Array]) -> None:
        self.columns, self.texts = columns, texts

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        columns, texts = {}, {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_string_view(column.type):
                column = pa.chunked_array([column.combine_chunks().dictionary_encode()])
            whole = column.unify_dictionaries().combine_chunks()
            if pa.types.is_dictionary(whole.type):
                whole, texts[name] = whole.indices, whole.dictionary.cast(pa.string())
            columns[name] = whole.to_numpy()
        return cls(columns, texts)

    def __len__(self) -> int:
        return len(self.columns["time"])

    def __getitem__(self, name: str) -> Numbers:
        return self.at(name, slice(None))

    def at(self, name: str, rows: Numbers | slice) -> Numbers:
        return self.columns[name][rows] if name in self.columns else _DERIVED[name](self, rows)

    def text(self, name: str, rows: Numbers) -> pa.Array:
        return self.texts[name].take(self[name][rows])

    def only(self, rows: Numbers, names: Iterable[str] = ()) -> Self:
        """These rows, with the columns named or else with all."""
        columns = {name: self.at(name, rows) for name in names or self.columns}
        return type(self)(columns, {n: t for n, t in self.texts.items() if n in columns})

    def as_batch(self) -> pa.RecordBatch:
        """With only the texts that it uses."""
        arrays = {name: pa.array(column) for name, column in self.columns.items()}
        for name, texts in self.texts.items():
            used = arrays[name].dictionary_encode()
            arrays[name] = pa.DictionaryArray.from_arrays(used.indices, texts.take(used.dictionary))
        return pa.record_batch(arrays)

    def shows(self, condition: str) -> Mask:
        """A condition is signs joined by `and`, each perhaps after `not`."""
        terms = [term.split() for term in condition.split(" and ")]
        asked = sum({BITS[term[-1]] for term in terms})
        wanted = sum({BITS[term[0]] for term in terms if term[0] != "not"})
        shown: Mask = self["signs"] & asked == wanted
        return shown

    def mark(self, sign: str, shown: Mask) -> None:
        self.columns["signs"] = self["signs"] & ~BITS[sign] | shown * np.int32(BITS[sign])

    def sees(self, series: Series) -> Mask:
        seen = self.shows(series.when if series.filtered_too else f"kept and {series.when}")
        return seen & (self[series.value] != ABSENT) if series.value else seen

    def keys(self, text: str) -> Numbers:
        """Numbers below 2³¹ that are equal where the site and this text are."""
        if len(self.texts["site"]) == 1:
            return self[text]
        return numbered(self["site"].astype(np.int64) << 32 | self[text])

    def matched(self, rows: Numbers, table: pa.Table, texts: dict[str, str]) -> tuple[Numbers, ...]:
        """Numbers for these rows and for a table's, equal where its columns equal these texts."""
        ours, theirs = np.zeros(len(rows), np.int64), np.zeros(len(table), np.int64)
        for column, name in texts.items():
            size = len(self.texts[name])
            places = pc.index_in(table[column], self.texts[name]).fill_null(size).to_numpy()
            ours, theirs = ours * (size + 1) + self.at(name, rows), theirs * (size + 1) + places
        return ours, theirs


def numbered(values: Numbers) -> Numbers:
    """Equal values get equal numbers, from 0 in the order in which they first appear."""
    numbers: Numbers = pa.array(values).dictionary_encode().indices.to_numpy()
    return numbers


def is_first(numbers: Numbers) -> Mask:
    """Where each of the numbers from `numbered` first appears."""
    return begins(np.maximum.accumulate(numbers))


def in_order(keys: Numbers) -> Numbers:
    """A stable `argsort` of numbers below 2³¹, in a fifth of its time."""
    packed = keys.astype(np.int64) << 32 | np.arange(len(keys))
    packed.sort()
    return packed.astype(np.int32)


def begins(*columns: Numbers) -> Mask:
    """True for the first of each run of equal rows."""
    changed: Mask = np.arange(len(columns[0])) == 0
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def counted_out(firsts: Numbers, counts: Numbers) -> tuple[Numbers, Numbers]:
    """Runs of consecutive numbers, one after another: each one's run, and the number."""
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) + (firsts - np.cumsum(counts) + counts)[runs]
