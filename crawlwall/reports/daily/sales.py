"""Figures over the requests that are a step of the funnel."""

from datetime import timedelta

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from crawlwall.model.rule_set import RuleSet
from crawlwall.reports.daily import costs
from crawlwall.reports.daily.steps import BOOKING, CONTACT, PAYMENT, QUERY, STEP, UNTAGGED
from crawlwall.reports.daily.steps import splits as splits_of
from crawlwall.reports.daily.steps import steps as steps_of
from crawlwall.reports.daily.tables import CRAWLERS, PEOPLE, ROUTE
from crawlwall.reports.daily.visitors import person_or_crawler

TIME_TO_PAY = timedelta(hours=1)
"""A payment that comes this long after midnight still pays a booking of the day before."""

_SPLIT = ("site", "tag", "tag_value", "visitor")


def is_step(rules: RuleSet) -> Column:
    return _entry("tags", STEP).isin(steps_of(rules))


def journeys(requests: DataFrame, rules: RuleSet) -> DataFrame:
    """Steps with their `session`, their `splits`, and whether each is `booked` and `paid`."""
    step = _entry("tags", STEP)
    # Without a cookie, an address and an agent are the nearest thing to a session.
    session = F.coalesce("session", F.concat_ws(" ", "client_key", F.xxhash64("user_agent")))
    served = ~F.col("refused") & (F.coalesce("status", F.lit(0)) < 400)
    parts = [_entry("fields", name) for name in rules.query_fields] or [F.lit(None).cast("string")]
    route = F.concat_ws(" → ", *(F.left(F.coalesce(part, F.lit("?")), F.lit(80)) for part in parts))
    steps = requests.select(
        *("at_site", "time", "partition", "offset", "tags", "refused", "user"),
        *("client_key", "shield"),
        step.alias("step"),
        session.alias("session"),
        served.alias("served"),
        person_or_crawler().alias("visitor"),
        (F.array_position(F.lit(steps_of(rules)), step) - 1).alias("position"),
        _entry("fields", CONTACT).alias("contact"),
        F.when(F.coalesce(*parts).isNotNull(), route).alias("route"),
    )
    return _followed(steps, rules)


def _followed(steps: DataFrame, rules: RuleSet) -> DataFrame:
    # Many logs have whole seconds, within which the funnel's order is the likeliest.
    order = ("time", "position", "partition", "offset")
    of_session = Window.partitionBy("at_site", "session")
    so_far = of_session.orderBy(*order).rowsBetween(Window.unboundedPreceding, 0)
    later = of_session.orderBy(*map(F.desc, order)).rowsBetween(Window.unboundedPreceding, -1)

    def value(group: str) -> Column:
        """A payment page does not say what is paid for, so a step inherits earlier ones' tags."""
        return F.coalesce(F.last(_entry("tags", group), True).over(so_far), F.lit(UNTAGGED))

    splits = (
        F.struct(F.lit(tag).alias("tag"), F.concat_ws(", ", *map(value, groups)).alias("tag_value"))
        for tag, groups in splits_of(rules).items()
    )
    booked, paying = (F.col("served") & (F.col("step") == name) for name in (BOOKING, PAYMENT))
    owed = F.sum(booked.cast("int") - paying.cast("int")).over(so_far)
    steps = steps.withColumns({"splits": F.array(*splits), "booked": booked, "_owed": owed})
    # A payment pays the latest unpaid booking: the one whose count it is first to fall below.
    paid = F.col("booked") & F.coalesce(F.min("_owed").over(later) < F.col("_owed"), F.lit(False))
    return steps.withColumn("paid", paid).drop("tags", "_owed")


def funnel(steps: DataFrame, rules: RuleSet) -> DataFrame:
    """A session counts at each step up to its furthest, so a cached page breaks no funnel."""
    last = F.struct("time", "position", "partition", "offset")
    sessions = steps.groupBy(F.col("at_site").alias("site"), "session").agg(
        F.max(F.when(F.col("served"), F.col("position"))).alias("furthest"),
        F.when(F.bool_or(F.col("visitor") == CRAWLERS), CRAWLERS)
        .otherwise(PEOPLE)
        .alias("visitor"),
        F.max_by("splits", last).alias("splits"),
    )
    each_step = _by_split(sessions.where(F.col("furthest").isNotNull())).select(
        "*", F.posexplode(F.lit(steps_of(rules))).alias("position", "step")
    )
    reached = F.count_if(F.col("furthest") >= F.col("position")).alias("sessions")
    return each_step.groupBy(*_SPLIT, "position", "step").agg(reached)


def demand(steps: DataFrame) -> DataFrame:
    """Look-to-book and crawl frequency. A look is a query that nginx let through."""
    query, minute = F.col("step") == QUERY, F.floor(F.unix_seconds("time") / 60)
    split = _by_split(steps.where(query | F.col("booked")).withColumn("site", F.col("at_site")))
    minutes = split.groupBy(*_SPLIT, "client_key", minute).agg(
        F.count_if(query).alias("queries"),
        F.count_if(query & ~F.col("refused")).alias("looks"),
        F.count_if("booked").alias("bookings"),
        F.count_if("paid").alias("payments"),
    )
    active = F.col("queries") > 0
    return minutes.groupBy(*_SPLIT).agg(
        *(F.sum(name).alias(name) for name in ("queries", "looks", "bookings", "payments")),
        F.count_distinct(F.when(active, F.col("client_key"))).alias("clients"),
        F.count_if(active).alias("minutes"),
        F.max("queries").alias("peak"),
    )


def routes(steps: DataFrame) -> DataFrame:
    queries = steps.where((F.col("step") == QUERY) & F.col("route").isNotNull())
    return costs.most_crawled(queries, ROUTE, F.col("route"))


def _by_split(rows: DataFrame) -> DataFrame:
    return rows.select("*", F.inline("splits"))


def _entry(column: str, name: str) -> Column:
    return F.try_element_at(column, F.lit(name))
