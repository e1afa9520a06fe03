"""Visitors choose hosts, paths and fields, so no report may grow with what they send."""

from collections.abc import Collection
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from crawlwall.model.rule_set import RuleSet
from crawlwall.reports.daily.steps import MOST_LISTED
from crawlwall.reports.daily.tables import OTHER

MOST_SITES = 100
"""Besides those that the rules or settings name."""
MOST_SERVERS = 1000
"""A server counts once for each of its sites."""

_UNNAMED = "(unnamed)"


class Busiest(NamedTuple):
    sites: list[str]
    servers: list[str]
    """Each with its site, as `_pair` gives them."""


def label(text: Column, length: int = 255) -> Column:
    """Fit for a key in MySQL, which takes no invalid text and ignores blanks at its end."""
    fitted = F.trim(F.left(F.make_valid_utf8(text), F.lit(length)))
    return F.coalesce(F.nullif(fitted, F.lit("")), F.lit(_UNNAMED))


def busiest(requests: DataFrame, rules: RuleSet, more: Collection[str] = ()) -> Busiest:
    named = [*(site.name for site in rules.sites), *more]
    pairs = requests.groupBy(_site().alias("site"), _pair().alias("pair")).count()
    first = pairs.orderBy(F.col("site").isin(named).desc(), F.desc("count"), "pair")
    rows = first.limit(MOST_SERVERS).collect()
    others = dict.fromkeys(row.site for row in rows if row.site not in named)
    sites = [*named, *list(others)[:MOST_SITES]]
    return Busiest(sites, [row.pair for row in rows if row.site in sites])


def with_place(requests: DataFrame, kept: Busiest) -> DataFrame:
    """Add `at_site` and `at_server`. `site` stays, since decisions go by it."""
    return requests.withColumns(
        {
            "at_site": F.when(_site().isin(kept.sites), _site()).otherwise(OTHER),
            "at_server": F.when(_pair().isin(kept.servers), _server()).otherwise(OTHER),
        }
    )


def top(rows: DataFrame, within: Collection[str], *order: Column | str) -> DataFrame:
    place = F.row_number().over(Window.partitionBy(*within).orderBy(*order))
    return rows.withColumn("_place", place).where(F.col("_place") <= MOST_LISTED).drop("_place")


def _site() -> Column:
    return label(F.col("site"))


def _server() -> Column:
    """A log that names no server is taken to be its shipper's."""
    return label(F.coalesce("server", F.substring_index("source", "/", 1)), 200)


def _pair() -> Column:
    return F.concat_ws("\n", _site(), _server())
