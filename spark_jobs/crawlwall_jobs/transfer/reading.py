"""Reading a table in parallel splits, each checked against totals that the server takes.

A split's rows and totals come from one statement, and so from one snapshot. They agree exactly,
however much is written to the table meanwhile.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.model.errors import CrawlwallError
from crawlwall_jobs.ingest.reading import on_disk
from crawlwall_jobs.transfer.columns import INTEGERS, Field, quoted
from crawlwall_jobs.transfer.server import Described, Server

CHECKS = ("crawlwall_split", "crawlwall_totals", "crawlwall_checksum")
"""Columns that stay with the rows until they are checked."""

_SPLIT, _TOTALS, _CHECKSUM = CHECKS


class Reading(NamedTuple):
    server: Server
    table: str
    fields: Sequence[Field]
    """They arrive as text, in the columns that `text_of` names."""
    splits: Sequence[str]
    summed: Sequence[tuple[Field, str]] = ()
    """Numbers, each with the column that holds it in the end."""

    def text_of(self, field: Field) -> Column:
        return F.col(f"crawlwall_{self.fields.index(field)}")

    @property
    def totals(self) -> list[str]:
        """SQL for the count of rows, a checksum of all values, and each sum."""
        each = ", ".join(f"COALESCE(CRC32({field.text}), -1)" for field in self.fields)
        sums = [f"CRC32(CONCAT_WS(',', {each}))", *(field.value for field, _ in self.summed)]
        return ["COUNT(*)", *(f"COALESCE(SUM({value}), 0)" for value in sums)]


class Checked(NamedTuple):
    rows: DataFrame
    totals: list[Decimal]

    @property
    def size(self) -> int:
        return int(self.totals[0])


def splits(
    server: Server, table: Described, which: str, count: int, readable: Sequence[Field] = ()
) -> list[str]:
    """Conditions that part the rows in `which` by their key, so that no row is in two or none."""
    if not table.key or count == 1:
        return [which]
    first = table.key[0]
    name = quoted(first.name)
    # Bounds show in Spark's plans, and a key may be a phone number.
    if first.kind not in INTEGERS or not (first.is_counter or first in readable):
        key = ", ".join(field.text for field in table.key)
        return [f"({which}) AND CRC32(CONCAT({key})) % {count} = {n}" for n in range(count)]
    low, high = server.one(
        f"SELECT MIN({name}), MAX({name}) FROM {quoted(table.name)} WHERE {which}"
    )
    if low == high:
        return [which]
    cuts = sorted({low + (high - low + 1) * n // count for n in range(1, count)})
    inner = (f"{name} >= {start} AND {name} < {end}" for start, end in pairwise(cuts))
    ranges = (f"{name} < {cuts[0]}", *inner, f"{name} >= {cuts[-1]}")
    return [f"({which}) AND {each}" for each in ranges]


@contextmanager
def checked(
    spark: SparkSession, reading: Reading, shape: Callable[[DataFrame], DataFrame]
) -> Iterator[Checked]:
    """The rows as `shape` makes them, read once. Nothing reaches a disk before it is shaped."""
    with on_disk(shape(texts(spark, reading))) as stored:
        # A split without rows is one row of nothing but its totals.
        real = ~F.col(_TOTALS).startswith("0 ")
        sums = (F.col(quoted(name)).cast(f"decimal(28,{f.scale})") for f, name in reading.summed)
        own = [F.count_if(real), *(F.sum(F.when(real, n)) for n in (F.col(_CHECKSUM), *sums))]
        found = stored.groupBy(_SPLIT, _TOTALS).agg(*own).collect()
        if sorted(row[0] for row in found) != list(range(len(reading.splits))):
            raise CrawlwallError(f"a split of {reading.table} was lost or read twice; try again")
        names = ["count of rows", "checksum", *(f"sum of {f.name}" for f, _ in reading.summed)]
        for _, theirs, *ours in found:
            for name, sent, arrived in zip(names, theirs.split(), ours, strict=True):
                if Decimal(sent) != (arrived or 0):
                    raise CrawlwallError(
                        f"the {name} in a split of {reading.table} is {sent} at "
                        f"{reading.server.name} and {arrived or 0} here, so nothing was changed"
                    )
        totals = zip(*(map(Decimal, row[1].split()) for row in found), strict=True)
        yield Checked(stored.where(real).drop(*CHECKS), [sum(each, Decimal()) for each in totals])


def texts(spark: SparkSession, reading: Reading) -> DataFrame:
    """One partition for each split."""
    table, totals = quoted(reading.table), ", ".join(reading.totals)
    values = ", ".join(f"{field.text} AS crawlwall_{n}" for n, field in enumerate(reading.fields))

    def split(number: int, which: str) -> DataFrame:
        summed = f"SELECT CONCAT_WS(' ', {totals}) AS {_TOTALS} FROM {table} WHERE {which}"
        query = f"SELECT {_TOTALS}, {values} FROM ({summed}) {_SPLIT} LEFT JOIN {table} ON {which}"
        reader = spark.read.format("jdbc").options(**reading.server.options, query=query)
        return reader.load().withColumn(_SPLIT, F.lit(number))

    each = (F.coalesce(F.crc32(reading.text_of(field)), F.lit(-1)) for field in reading.fields)
    rows = reduce(DataFrame.union, (split(*pair) for pair in enumerate(reading.splits)))
    return rows.withColumn(_CHECKSUM, F.crc32(F.concat_ws(",", *each)))
