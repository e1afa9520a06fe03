"""Which rows have changed since the last import."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from crawlwall.model.errors import UsageError
from crawlwall_jobs.transfer.columns import INTEGERS, TIMES, Field, quoted
from crawlwall_jobs.transfer.recipe import Recipe
from crawlwall_jobs.transfer.server import Server

NUMBERS_AGAIN = 10_000
"""The overlap of a column of numbers."""


def highest(server: Server, recipe: Recipe) -> str | None:
    """To be taken before any row is read, so that what is written meanwhile comes again."""
    if not (field := recipe.changed):
        return None
    name, table = quoted(field.name), quoted(recipe.table.name)
    if not recipe.table.key:
        raise UsageError(f"{table} has no primary key, so import it whole, without `changed`")
    if field.kind not in (*INTEGERS, *TIMES):
        raise UsageError(f"`changed` takes a time or a whole number, and {name} is a {field.kind}")
    which = "TRUE"
    if field.kind in TIMES:
        # One row that is dated next year must not hide every change until then.
        now = server.one("SELECT UTC_TIMESTAMP(6)")[0].replace(tzinfo=UTC)
        local = now.astimezone(ZoneInfo("UTC" if field.kind == "timestamp" else recipe.zone))
        which = f"{name} <= '{local:%Y-%m-%d %H:%M:%S.%f}' AND NOT {_undated(name)}"
    (value,) = server.one(f"SELECT MAX({name}) FROM {table} WHERE {which}")
    return None if value is None else str(value)


def changed_since(field: Field, mark: str, overlap: timedelta) -> str:
    """From well before the mark, since a row is stamped when it is written and seen only once it
    is committed. That takes in its ties too. Rows without a stamp always come."""
    name = quoted(field.name)
    if field.kind in INTEGERS:
        return f"{name} >= {int(mark) - NUMBERS_AGAIN} OR {name} IS NULL"
    since = datetime.fromisoformat(mark) - overlap
    start = since.date() if field.kind == "date" else since
    return f"{name} >= '{start}' OR {name} IS NULL OR {_undated(name)}"


def _undated(name: str) -> str:
    """A server in strict mode refuses to compare with a zero date."""
    return f"({name} < '1971-01-01')"
