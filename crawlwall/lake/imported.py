"""The lake's copies of a user's own tables. Each is kept for as long as it is imported."""

from collections.abc import Collection
from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.lake.catalog import CATALOG, NAMESPACE
from crawlwall.lake.lake import Lake
from crawlwall.lake.tables import Table

PREFIX = "imported_"
KEY = "crawlwall_key"
"""A token of the row's primary key."""
CLIENT_KEY = "{}_key"
"""Beside a column of addresses."""


def imported(name: str) -> Table:
    """Its columns are the source's, so only an import creates it."""
    return Table(PREFIX + name, "", "", "", "")


def imported_tables(lake: Lake) -> list[Table]:
    listed = lake.spark.sql(f"SHOW TABLES IN {CATALOG}.{NAMESPACE} LIKE '{PREFIX}*'").collect()
    return [imported(row.tableName.removeprefix(PREFIX)) for row in listed]


def about(lake: Lake, table: Table, values: Collection[str]) -> Column:
    return holds(lake.read(table), values)


def holds(rows: DataFrame, values: Collection[str]) -> Column:
    """True for a row with one of these tokens, addresses or client keys. Never null."""
    wanted = F.array(*map(F.lit, values)).cast("array<string>")
    texts = [F.col(f"`{name}`") for name, kind in rows.dtypes if kind == "string"]
    whole = (text.isin(*values) for text in texts)
    inside = (
        F.arrays_overlap(F.regexp_extract_all(t, F.lit("~[a-p]{16}~"), 0), wanted) for t in texts
    )
    return F.coalesce(reduce(or_, (*whole, *inside), F.lit(False)), F.lit(False))
