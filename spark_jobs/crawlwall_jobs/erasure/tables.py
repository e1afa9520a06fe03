"""A person's rows in the lake's tables."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.lake import naming, upkeep
from crawlwall.lake.imported import imported_tables
from crawlwall.lake.lake import Lake
from crawlwall.lake.tables import QUARANTINE, REQUESTS, TABLES, Table
from crawlwall.logs.bridge import each_text
from crawlwall_jobs.erasure.names import Known
from crawlwall_jobs.erasure.person import Kind


class Theirs(NamedTuple):
    lake: Lake
    table: Table
    condition: Column

    @property
    def rows(self) -> DataFrame:
        return self.lake.read(self.table).where(self.condition)

    def delete(self) -> None:
        """In one commit, which rewrites only the files that hold some."""
        if self.table == REQUESTS:
            upkeep.keep_first_unexpired(self.lake)
        # A merge, since DELETE takes its condition only as text.
        one_row = self.lake.spark.createDataFrame(pa.table({"_any": [True]}))
        merge = one_row.mergeInto(self.lake.name(self.table), self.condition)
        merge.whenMatched().delete().merge()
        self.lake.sync(self.table)


def in_each_table(lake: Lake, kind: Kind, known: Known) -> Iterator[Theirs]:
    if not lake.has_tables():
        return
    # An address is found without reading a table's long texts.
    own: naming.Names = naming.addresses_in if kind is Kind.ADDRESS else naming.people_in
    ways = {table: own for table in TABLES if lake.exists(table)}
    ways |= dict.fromkeys(imported_tables(lake), naming.anyone_imported)
    for table, names in ways.items():
        rows = lake.read(table)
        spelled = _spellings(rows, known) if (kind, table) == (Kind.ADDRESS, QUARANTINE) else []
        wanted = F.array(*map(F.lit, [*known.names, *spelled]))
        yield Theirs(lake, table, F.arrays_overlap(names(rows), wanted))


def _spellings(rejects: DataFrame, known: Known) -> list[str]:
    """Of the person's addresses in these lines. A merge's condition cannot call Python."""
    found = rejects.select(F.explode(naming.addresses_in(rejects)).alias("name")).distinct()
    theirs = found.where(each_text("name", naming.as_key).isin(known.names))
    return [name for (name,) in theirs.collect()]
