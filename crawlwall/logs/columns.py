"""Small expressions that parsing and cleaning share."""

from datetime import UTC, datetime, timedelta

from pyspark.sql import Column
from pyspark.sql import functions as F


def before(text: Column, separator: str) -> Column:
    """Up to the first separator, or all of the text. Works on bytes, so it beats any pattern."""
    return F.substring_index(text, separator, 1)


def after_last(text: Column, separator: str) -> Column:
    return F.substring_index(text, separator, -1)


def after(text: Column, separator: str) -> Column:
    """All that follows the first separator, or null without one."""
    start = F.instr(text, separator)
    return F.when(text.contains(separator), F.substr(text, start + len(separator)))


def swap(text: Column, old: str, new: str) -> Column:
    return F.replace(text, F.lit(old), F.lit(new))


def present(text: Column) -> Column:
    """Null for the ways in which logs write an absent value."""
    return F.when(~text.isin("", "-"), text)


def percent_decoded(text: Column, byte: str = "[0-9A-Fa-f]{2}") -> Column:
    """Undo the escapes whose hex digits match `byte`. A `+` and any other `%` stay as they are."""
    protected = F.regexp_replace(text, f"%(?!{byte})", "%25")
    return F.url_decode(swap(protected, "+", "%2B"))


def from_micros(micros: int) -> datetime:
    """Times are fetched as `unix_micros`, since Spark gives Python the machine's local time."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=micros)
