"""What is normal on a site, learned from its earlier traffic.

Each quarter of an hour is tallied. A request meets the baselines of the tallies that ended at
least a quarter of an hour before its own began, so the scheduled job has had time to learn them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum, auto
from functools import partial

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from crawlwall.detection import signs
from crawlwall.model import policies

PERIOD = policies.Window(length=timedelta(minutes=15), slide=timedelta(minutes=15))
PERIOD_MS = PERIOD.pane_ms
PERIODS_A_DAY = 96
MEMORY = 7 * PERIODS_A_DAY
"""In periods. A site with too few visitors in them is judged on all that is known."""
_LAG = 2

_VOTES = 10
"""So many make a baseline, and no period has more: a crowd cannot outvote the days before it."""
_FEWEST_EVER = 4
"""A site with a visitor a week would otherwise wait months for its baselines."""
_FEWEST_ASSETS = 4
"""A few icons reach the log even where a CDN serves the rest."""
_FOLLOWS_MS = 2_000
_EMBEDDED_SHARE = 80
_MOST_SHAPES_OF_A_VOTER = 30


class Topic(StrEnum):
    """Named as the column that a request gets."""

    USUAL_ASSET_SHARE = auto()
    SEARCHERS_ASSET_SHARE = auto()
    """Referer spam can outnumber a quiet site's visitors, but seldom names a search engine."""
    USUAL_REFERER_SHARE = auto()
    USUAL_GENUINE_SHARE = auto()
    USUAL_CLIENTS = auto()
    USUAL_GROUP_CLIENTS = auto()
    EMBEDDED = auto()


_KEYED = (Topic.USUAL_GROUP_CLIENTS, Topic.EMBEDDED)
OF_SITES = tuple(topic for topic in Topic if topic not in _KEYED)


@dataclass(frozen=True)
class Baselines:
    values: DataFrame
    """`site`, `topic`, `key` and `value`. With a `period`, each holds only then."""

    def of_sites(self, requests: DataFrame) -> DataFrame:
        topic, value = F.col("topic"), F.col("value")
        columns = (F.max(F.when(topic == t.value, value)).alias(t.value) for t in OF_SITES)
        wide = self.values.where(F.col("key") == "").groupBy(*self._moment).agg(*columns)
        return self._joined(requests, wide, self._moment)

    def of_keys(self, requests: DataFrame, topic: Topic, key: Column) -> DataFrame:
        known = self.values.where(F.col("topic") == topic.value).select(
            *self._moment, F.col("key").alias("_key"), F.col("value").alias(topic.value)
        )
        keyed = requests.withColumn("_key", key)
        return self._joined(keyed, known, [*self._moment, "_key"]).drop("_key")

    @property
    def _moment(self) -> list[str]:
        return [name for name in ("site", "period") if name in self.values.columns]

    def _joined(self, requests: DataFrame, known: DataFrame, on: list[str]) -> DataFrame:
        return requests.withColumn("period", period()).join(F.broadcast(known), on, "left")


def period() -> Column:
    return F.floor(F.unix_millis("time") / PERIOD_MS)


def tallies(requests: DataFrame) -> DataFrame:
    """By `site`, `period`, `topic` and `key`: the clients `seen`, and the `hits` among them."""
    page, linked = F.col("_page"), ~F.col("direct")
    served = F.coalesce(F.col("status") < 400, F.lit(True))
    # A page's broken pictures show that assets reach the log. A scanner's guesses do not.
    asset, browsed = signs.is_asset() & (served | linked), page & signs.claims_a_browser()
    counts = {
        "linked": browsed & linked & served,
        "searched": browsed & served & signs.is_from_a_search(),
        "assets": asset,
        "linked_assets": asset & linked,
        "browsed": browsed,
        "odd": browsed & (signs.is_impossible() | signs.is_inconsistent()),
    }
    kinds = (
        requests.where(signs.is_judged())
        .withColumn("_page", signs.looks_like_a_page())
        .groupBy(
            "site",
            period().alias("period"),
            "client_key",
            "group_key",
            F.when(page, signs.shape()).alias("shape"),
        )
        .agg(
            F.min(F.unix_millis("time")).alias("first"),
            F.min("line").alias("line"),
            *(F.count_if(condition).alias(name) for name, condition in counts.items()),
        )
    )
    shown = F.when(F.col("shape").isNotNull(), F.struct("first", "line", "shape"))
    visits = kinds.groupBy("site", "period", "client_key").agg(
        F.sort_array(F.collect_list(shown)).alias("shapes"),
        F.collect_set("group_key").alias("groups"),
        *(F.sum(name).alias(name) for name in counts),
    )
    return (
        visits.select("site", "period", F.inline(_votes()))
        .groupBy("site", "period", "topic", "key")
        .agg(F.count("hit").alias("seen"), F.count_if("hit").alias("hits"))
    )


def _votes() -> Column:
    """Of one client in one period. A null `hit` abstains, but still asks for the baseline."""

    def vote(topic: Topic, hit: Column, key: Column | None = None) -> Column:
        key = F.lit("") if key is None else key
        return F.struct(F.lit(topic.value).alias("topic"), key.alias("key"), hit.alias("hit"))

    loads, shapes = F.col("assets") >= _FEWEST_ASSETS, F.col("shapes")
    browses = loads & (F.col("browsed") > 0)
    reads = loads & (F.size(shapes) <= _MOST_SHAPES_OF_A_VOTER)

    def follows(one: Column, place: Column) -> Column:
        soon = (place > 0) & (one["first"] - F.get(shapes, place - 1)["first"] <= _FOLLOWS_MS)
        return vote(Topic.EMBEDDED, F.when(reads, soon), one["shape"])

    return F.concat(
        F.array(
            vote(Topic.USUAL_CLIENTS, F.lit(True)),
            vote(Topic.USUAL_ASSET_SHARE, F.when(F.col("linked") > 0, loads)),
            vote(Topic.SEARCHERS_ASSET_SHARE, F.when(F.col("searched") > 0, loads)),
            vote(Topic.USUAL_REFERER_SHARE, F.when(browses, F.col("linked_assets") > 0)),
            vote(Topic.USUAL_GENUINE_SHARE, F.when(browses, F.col("odd") == 0)),
        ),
        F.transform("groups", lambda key: vote(Topic.USUAL_GROUP_CLIENTS, F.lit(True), key)),
        F.transform(shapes, follows),
    )


def learned(history: DataFrame, at: int | None = None) -> DataFrame:
    """The baselines for each period of these tallies that had traffic, or for the period `at`."""
    topic, key = F.col("topic"), ("site", "topic", "key")
    rows = history
    if at is not None:
        asked = history.select(*key).distinct().withColumn("period", F.lit(at).cast("bigint"))
        rows = history.where(F.col("period") < at).unionByName(asked, allowMissingColumns=True)
    of_sites = history.where(topic == Topic.USUAL_CLIENTS.value)
    began = of_sites.groupBy("site").agg(F.min("period").alias("began"))
    rows = rows.join(F.broadcast(began), "site", "inner")

    def until(age: int, amount: Column) -> Column:
        """A frame that only grows is summed in one pass, where a sliding one is summed anew."""
        frame = Window.partitionBy(*key).orderBy("period")
        total = F.sum(amount).over(frame.rangeBetween(Window.unboundedPreceding, -age))
        return F.coalesce(total, F.lit(0))

    def recent(amount: Column) -> Column:
        return until(_LAG, amount) - until(_LAG + MEMORY, amount)

    seen = F.col("seen")
    votes = F.when(seen > _VOTES, _VOTES).otherwise(seen)
    points = F.floor(F.try_divide(100 * votes * F.col("hits"), seen))

    def mean(total: Callable[[Column], Column], fewest: int) -> Column:
        return F.when(total(votes) >= fewest, F.try_divide(total(points), total(votes)))

    share, ever = mean(recent, _VOTES), mean(partial(until, _LAG), _FEWEST_EVER)
    known = F.least(F.col("period") - F.col("began") - _LAG + 1, F.lit(MEMORY))
    daily = F.when(known > 0, F.try_divide(recent(seen) * PERIODS_A_DAY, known))
    value = (
        F.when(topic == Topic.USUAL_CLIENTS.value, daily)
        .when(topic == Topic.USUAL_GROUP_CLIENTS.value, F.when(daily >= 24, daily))
        .when(topic == Topic.EMBEDDED.value, F.when(share >= _EMBEDDED_SHARE, share))
        .otherwise(F.coalesce(share, ever))
    )
    values = rows.select(*key, "period", F.floor(value).alias("value")).where("value is not null")
    return values if at is None else values.where(F.col("period") == at)
