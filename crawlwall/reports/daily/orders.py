"""The rows of imported tables of orders, with the columns that reports use."""

from collections.abc import Mapping
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.lake import imported
from crawlwall.lake.lake import Lake
from crawlwall.model.errors import UsageError
from crawlwall.model.imports import Orders
from crawlwall.reports.daily.visitors import person_or_crawler

_OF_REQUESTS = ("action", "group_key", "user_agent")


def read(lake: Lake, by_site: Mapping[str, Orders], zone: str) -> DataFrame | None:
    """Shaped like requests, so that the decisions of their time apply to them too."""
    frames = [_of_site(lake, site, orders, zone) for site, orders in by_site.items()]
    return reduce(DataFrame.union, frames) if frames else None


def digest() -> Column:
    """An aggregate that changes when an order does."""
    values = F.to_json(F.struct("site", "time", "paid", "user", "contact", "client_key"))
    return F.sum(F.crc32(values))


def counted(orders: DataFrame) -> DataFrame:
    return orders.groupBy("site", person_or_crawler().alias("visitor")).agg(
        F.count("*").alias("bookings"), F.count_if("paid").alias("payments")
    )


def _of_site(lake: Lake, site: str, orders: Orders, zone: str) -> DataFrame:
    table, setting = imported.imported(orders.table), f"setting report_orders, for {site}"
    if not (state := imported.state_of(lake, table)):
        raise UsageError(f"{setting}: the lake has no table {table.name}; import it first")
    rows = lake.read(table)
    kinds, nothing = dict(rows.dtypes), F.lit(None).cast("string")

    def column(name: str | None, among: list[str], how: str, form: str = "{}") -> Column:
        if name and imported.column_name(name) not in among:
            raise UsageError(f"{setting}: {table.name} needs the column {name}; import it {how}")
        return F.col(f"`{form.format(imported.column_name(name))}`") if name else nothing

    dates = [name for name in state.readable if kinds[name] in ("timestamp", "date")]
    time = column(orders.booked_at, dates, "as a time, under `keep`")
    if kinds[imported.column_name(orders.booked_at)] == "date":
        time = F.to_utc_timestamp(time.cast("timestamp"), zone)
    mark = column(orders.paid, state.readable, "under `keep`").cast("string")
    paid = mark.isin(*orders.paid_values) if orders.paid_values else ~mark.rlike(r"^0*(\.0*)?$")
    address = (orders.client, state.addresses, "under `addresses`")
    return rows.select(
        *(F.lit(site).alias(name) for name in ("site", "at_site")),
        time.alias("time"),
        F.coalesce(paid, F.lit(False)).alias("paid"),
        column(orders.user, list(kinds), "again").cast("string").alias("user"),
        column(orders.contact, list(kinds), "again").cast("string").alias("contact"),
        column(*address, imported.CLIENT_KEY).alias("client_key"),
        column(*address, imported.SHIELD).alias("shield"),
        *(nothing.alias(name) for name in _OF_REQUESTS),
    )
