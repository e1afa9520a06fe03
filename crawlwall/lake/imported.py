"""The lake's copies of a user's own tables. They have no retention: they follow their source."""

import re
from collections.abc import Collection
from functools import reduce
from operator import or_

from pydantic import BaseModel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.lake.catalog import CATALOG, NAMESPACE
from crawlwall.lake.lake import Lake
from crawlwall.lake.tables import Table
from crawlwall.model.errors import CrawlwallError

FORMAT = 1
PREFIX = "imported_"
MARK = "import"
KEY = "crawlwall_key"
"""A token of the row's primary key."""
CLIENT_KEY, SHIELD, IN_EVENTS = "{}_key", "{}_shield", "{}_in_events"
"""Columns that stand beside one of addresses, and one of a cookie's values."""
TOKEN = "~[a-p]{16}~"


class State(BaseModel):
    """Kept with the table."""

    format: int = FORMAT
    source: str
    """The Connection and the table."""
    recipe: str
    """A digest of all that shapes the rows. Rows of two recipes must not meet in one table."""
    readable: list[str]
    addresses: list[str]
    watermark: str | None = None
    left_out: int = 0
    """Rows about people who were erased."""


def imported(name: str) -> Table:
    """Its columns are the source's, so only an import creates it."""
    return Table(PREFIX + name, "", "", "", "")


def column_name(source_name: str) -> str:
    return re.sub(r"\W", "_", source_name.lower())


def imported_tables(lake: Lake) -> list[Table]:
    listed = lake.spark.sql(f"SHOW TABLES IN {CATALOG}.{NAMESPACE} LIKE '{PREFIX}*'").collect()
    return [imported(row.tableName.removeprefix(PREFIX)) for row in listed]


def state_of(lake: Lake, table: Table) -> State | None:
    if not lake.exists(table):
        return None
    state = State.model_validate_json(lake.mark(table, MARK) or "")
    if state.format > FORMAT:
        raise CrawlwallError(f"a newer Crawlwall has imported {table.name}; upgrade this one too")
    return state


def about(lake: Lake, table: Table, values: Collection[str]) -> Column:
    return holds(lake.read(table), values)


def holds(rows: DataFrame, values: Collection[str]) -> Column:
    """True for a row with one of these tokens, addresses or client keys. Never null."""
    wanted = F.array(*map(F.lit, values)).cast("array<string>")
    texts = [F.col(f"`{name}`") for name, kind in rows.dtypes if kind == "string"]
    whole = (text.isin(*values) for text in texts)
    inside = (F.arrays_overlap(F.regexp_extract_all(t, F.lit(TOKEN), 0), wanted) for t in texts)
    return F.coalesce(reduce(or_, (*whole, *inside), F.lit(False)), F.lit(False))
