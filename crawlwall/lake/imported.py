"""The lake's copies of a user's own tables. They have no retention: they follow their source."""

import re

from pydantic import BaseModel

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
