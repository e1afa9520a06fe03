"""Seat holding: the users, contacts and networks that book much and pay little."""

from functools import partial

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.cleaning.masking import token
from crawlwall.detection.keys import key_of
from crawlwall.lake.imported import TOKEN
from crawlwall.logs.bridge import each_text
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet
from crawlwall.reports.daily.bounds import label, top
from crawlwall.reports.daily.steps import BOOKINGS_PER_PAYMENT, FEWEST_BOOKINGS


def holders(bookings: DataFrame, source: str, rules: RuleSet, key: bytes) -> DataFrame:
    """From `at_site`, `paid`, `user`, `contact`, `client_key` and `shield`."""
    # Behind a proxy or a CDN, the network is not the visitor's.
    own = F.col("shield").isNull() & F.col("client_key").isNotNull()
    network = F.when(own, label(key_of(Scope.NETWORK, rules), 64))
    keys = {"user": _hidden("user", key), "contact": _hidden("contact", key), "network": network}
    named = F.create_map(
        *(each for scope, holder in keys.items() for each in (F.lit(scope), holder))
    )
    rows = bookings.select(
        F.col("at_site").alias("site"),
        "paid",
        "client_key",
        F.explode(named).alias("scope", "holder"),
    )
    counted = (
        rows.dropna(subset="holder")
        .groupBy("site", "scope", "holder")
        .agg(
            F.count("*").alias("bookings"),
            F.count_if("paid").alias("payments"),
            F.count_distinct("client_key").alias("clients"),
        )
    )
    made, paid = F.col("bookings"), F.col("payments")
    holding = counted.where((made >= FEWEST_BOOKINGS) & (paid * BOOKINGS_PER_PAYMENT <= made))
    first = top(holding, ["site", "scope"], (made - paid).desc(), "holder")
    return first.withColumn("source", F.lit(source))


def _hidden(name: str, key: bytes) -> Column:
    """Cleaning knows only some kinds of contact, and a report names nobody of any kind."""
    value = F.nullif(F.trim(F.col(name)), F.lit(""))
    masked = F.nullif(F.regexp_extract(value, TOKEN, 0), F.lit(""))
    return F.coalesce(masked, each_text(value, partial(token, key=key)))
