"""Whom a row names, and whether they were erased. A name is a client key, a token or a field."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.cleaning.clean import FREE_TEXT
from crawlwall.cleaning.masking import token
from crawlwall.lake.erasures import Tombstones
from crawlwall.lake.imported import TOKEN
from crawlwall.logs import addresses
from crawlwall.logs.bridge import each_text

USER = "user "
"""Before a user's token. An id such as 42 has the same token as an imported price of 42."""

_AFTER_ESCAPE = r"(?<=%[0-9A-Fa-f]{2}|\\x[0-9A-Fa-f]{2})"
_IPV4 = rf"(?:(?<![0-9.])|{_AFTER_ESCAPE})[0-9]{{1,3}}+(?:\.[0-9]{{1,3}}+){{3}}(?![0-9])"
_IPV6 = r"(?<![0-9A-Fa-f])[0-9A-Fa-f]{0,4}+(?::[0-9A-Fa-f]{0,4}+){2,7}+"

Names = Callable[[DataFrame], Column]
"""An array of names for each row."""


def addresses_in(rows: DataFrame) -> Column:
    """Whose the row is. A rejected line has no client, so it is that of any address in it.

    Those are named as they are spelled there. See `as_key`.
    """
    keys = F.array(*(name for name in ("client_key", "key") if name in rows.columns))
    return _joined(keys, *([_addresses(F.col("text"))] if "text" in rows.columns else []))


def people_in(rows: DataFrame) -> Column:
    """Users and contacts."""
    texts = [F.col(name) for name in (*FREE_TEXT, "user", "text", "key") if name in rows.columns]
    fields = [F.map_values("fields")] if "fields" in rows.columns else []
    # In a rejected line, any token may be that of a user's cookie.
    users = tokens_in(*(F.col(name) for name in ("user", "text") if name in rows.columns))
    return _joined(
        tokens_in(*texts, *fields), *fields, F.transform(users, lambda t: F.concat(F.lit(USER), t))
    )


def anyone_in(rows: DataFrame) -> Column:
    return F.concat(addresses_in(rows), people_in(rows))


def anyone_imported(rows: DataFrame) -> Column:
    """Any text of an imported row may be a name."""
    texts = [F.col(f"`{name}`") for name, kind in rows.dtypes if kind == "string"]
    return _joined(F.array(*texts), tokens_in(*texts))


def as_key(name: str) -> str:
    """The client key of an IPv6 address in any spelling, and any other name as it is."""
    address = addresses.canonical(name) if name.count(":") > 1 else None
    return addresses.client_key(address) if address else name


def digest(name: str, key: bytes) -> str:
    """A tombstone. It differs from the name's token, so it links to nothing that is stored."""
    return token(f"erased {as_key(name)}", key)


def erased(
    rows: DataFrame, names: Names, tombstones: Tombstones, key: bytes, at: Column | None = None
) -> Column | None:
    """True for the rows of erased people, or None if there is no such row.

    A row that is dated, by `at`, after its tombstone is new traffic, and is not among them.
    """
    if not tombstones:
        return None
    spark = rows.sparkSession
    micros = F.coalesce(
        F.unix_micros(F.lit(None).cast("timestamp") if at is None else at), F.lit(0)
    )
    stones = pa.table({"digest": list(tombstones), "until": list(tombstones.values())})
    old = rows.where(micros <= max(tombstones.values()))
    named = old.select(F.explode(names(rows)).alias("name")).distinct()
    digests = named.withColumn("digest", each_text("name", partial(digest, key=key)))
    found = digests.join(F.broadcast(spark.createDataFrame(stones)), "digest")
    if not (until := {row.name: row.until for row in found.select("name", "until").collect()}):
        return None
    ends = F.create_map(*(F.lit(value) for pair in until.items() for value in pair))
    return F.exists(names(rows), lambda name: name.isin(*until) & (micros <= ends[name]))


def tokens_in(*texts: Column) -> Column:
    return F.regexp_extract_all(F.concat_ws(" ", *texts), F.lit(TOKEN), 0)


def _addresses(text: Column) -> Column:
    return F.concat(*(F.regexp_extract_all(text, F.lit(each), 0) for each in (_IPV4, _IPV6)))


def _joined(*arrays: Column) -> Column:
    nothing = F.array().cast("array<string>")
    whole = F.concat(*(F.coalesce(each.cast("array<string>"), nothing) for each in arrays))
    return F.array_compact(whole)
