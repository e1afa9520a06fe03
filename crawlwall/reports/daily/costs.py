"""Figures over all requests, which have their `visitor`, `at_site` and `at_server`."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.lake.imported import TOKEN
from crawlwall.model.crawlers import IMPOSTOR
from crawlwall.reports.daily.bounds import label, top
from crawlwall.reports.daily.recent import EVERY_SERVER, PERIOD
from crawlwall.reports.daily.tables import COST, PAGE, PEOPLE, VISITORS

UNDECLARED = "undeclared"

_TERABYTE = 10**12


def costs(requests: DataFrame) -> DataFrame:
    """Few rows, from which both `traffic` and `crawlers` are summed."""
    impostor, honest = F.col("impostor"), ~F.col("impostor")
    category = F.when(impostor, IMPOSTOR).otherwise(
        F.coalesce("crawler_category", F.lit(UNDECLARED))
    )
    # What an impostor costs is not the doing of the operator whose name it borrows.
    operator = F.coalesce(F.when(honest, F.col("crawler_operator")), F.lit(""))
    grouped = requests.groupBy(
        F.col("at_site").alias("site"),
        F.col("at_server").alias("server"),
        "visitor",
        category.alias("category"),
        F.left(operator, F.lit(100)).alias("operator"),
        F.left(F.coalesce("crawler", F.lit("")), F.lit(100)).alias("crawler"),
    )
    return grouped.agg(
        F.count("*").alias("requests"),
        F.count_if("refused").alias("refused"),
        _total("bytes").alias("bytes"),
        F.count("duration_ms").alias("timed"),
        _total("duration_ms").alias("duration_ms"),
        _peak(),
    )


def traffic(summed: DataFrame) -> DataFrame:
    peak = F.max("peak_connections").alias("peak_connections")
    return summed.groupBy("site", "server", "visitor").agg(*_sums(), peak)


def crawlers(summed: DataFrame) -> DataFrame:
    theirs = summed.where(F.col("visitor") != PEOPLE)
    return theirs.groupBy("site", "category", "operator", "crawler").agg(*_sums())


def periods(requests: DataFrame) -> DataFrame:
    """For each server, and for all of a site's together."""
    seconds, length = F.unix_seconds("time"), int(PERIOD.total_seconds())
    by_server = requests.groupBy(
        F.timestamp_seconds(seconds - F.pmod(seconds, F.lit(length))).alias("start"),
        F.col("at_site").alias("site"),
        "at_server",
    ).agg(
        *(F.count_if(F.col("visitor") == name).alias(name) for name in VISITORS),
        F.count_if("refused").alias("refused"),
        _peak(),
    )
    both = by_server.withColumn("server", F.explode(F.array("at_server", F.lit(EVERY_SERVER))))
    return both.groupBy("start", "site", "server").agg(
        *(F.sum(name).alias(name) for name in (*VISITORS, "refused")),
        F.max("peak_connections").alias("peak_connections"),
    )


def pages(requests: DataFrame) -> DataFrame:
    return most_crawled(requests.where(~F.col("filtered")), PAGE, F.col("path"))


def most_crawled(requests: DataFrame, kind: str, name: Column) -> DataFrame:
    """Without tokens: these figures outlive the lake, and no erasure looks into them."""
    person = F.col("visitor") == PEOPLE
    name = F.when(name.contains("~"), F.regexp_replace(name, TOKEN, "~")).otherwise(name)
    counted = requests.groupBy(F.col("at_site").alias("site"), label(name).alias("name")).agg(
        F.count_if(~person).alias("crawlers"), F.count_if(person).alias("people")
    )
    first = top(counted.where(F.col("crawlers") > 0), ["site"], F.desc("crawlers"), "name")
    return first.withColumn("kind", F.lit(kind))


def _total(name: str) -> Column:
    """A log may give any number, and one absurd line must not overflow the sum."""
    value = F.col(name)
    return F.sum(F.when(value.between(0, _TERABYTE), value).otherwise(0))


def _peak() -> Column:
    return F.coalesce(F.max("connections"), F.lit(0)).alias("peak_connections")


def _sums() -> list[Column]:
    return [F.sum(name).alias(name) for name in COST]
