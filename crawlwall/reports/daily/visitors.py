"""Who made each request: a person, or which kind of crawler."""

from collections.abc import Iterable, Iterator
from functools import partial

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.crawlers.naming import crawlers
from crawlwall.decisions.verdicts import ALLOW
from crawlwall.detection.keys import key_of
from crawlwall.logs.addresses import network_key
from crawlwall.logs.bridge import as_column, each_text
from crawlwall.model.addresses import Shield
from crawlwall.model.decisions import EVERY_SITE
from crawlwall.model.durations import DAY_MS, from_micros
from crawlwall.model.policies import Action, Scope
from crawlwall.model.rule_set import RuleSet
from crawlwall.reports.daily.decided import Decided, Kind, Seen
from crawlwall.reports.daily.tables import CRAWLERS, DECLARED, PEOPLE, STOPPED, VERIFIED

_CRAWLER = pa.struct(
    dict.fromkeys(("crawler", "crawler_operator", "crawler_category"), pa.string())
    | {"impostor": pa.bool_()}
)


def with_visitor(requests: DataFrame, decided: Decided, rules: RuleSet) -> DataFrame:
    """Add `visitor`, `refused`, and the columns of a declared crawler."""
    action = F.coalesce("action", F.lit(ALLOW))
    requests = requests.withColumns(
        {
            "refused": action.isin([each.value for each in Action]),
            # It solved the challenge that its decision asked for.
            "_passed": action == "passed",
            "_decided": F.lit(False),
        }
    )
    for kind in decided.decisions:
        requests = _under(requests, kind, decided, rules)
    visitor = (
        F.when(F.col("refused") | (F.col("_decided") & ~F.col("_passed")), STOPPED)
        .when(F.col("shield") == Shield.SEARCH_ENGINE.value, VERIFIED)
        .when(F.col("crawler").isNotNull(), DECLARED)
        .otherwise(PEOPLE)
    )
    named = _with_crawler(requests, rules).withColumn("visitor", visitor)
    return named.drop("_passed", "_decided")


def keys_seen(requests: DataFrame, prefixes: Iterable[tuple[int, int]]) -> Iterator[Seen]:
    """Each client and group, and each network of these IP versions and lengths."""
    time, client = F.unix_micros("time"), F.col("client_key")
    pairs = requests.groupBy(client, "group_key").agg(
        F.min(time).alias("first"), F.max(time).alias("last")
    )
    networks = (each_text(client, partial(_network, *prefix)) for prefix in prefixes)
    keys = F.array_compact(F.array(client, F.col("group_key"), *networks))
    spans = pairs.withColumn("key", F.explode(keys)).groupBy("key")
    for key, first, last in spans.agg(F.min("first"), F.max("last")).toLocalIterator():
        yield Seen(key, from_micros(first), from_micros(last + 1000))


def person_or_crawler() -> Column:
    return F.when(F.col("visitor") == PEOPLE, PEOPLE).otherwise(CRAWLERS)


def _with_crawler(requests: DataFrame, rules: RuleSet) -> DataFrame:
    senders = ["user_agent", "shield", "client_key"]

    def named(*columns: pl.Series) -> pl.Series:
        return crawlers(pl.DataFrame(columns, senders), rules).select(_CRAWLER.names).to_struct()

    found = requests.withColumn("_named", as_column(named, _CRAWLER, *senders))
    return found.select(*requests.columns, "_named.*")


def _network(version: int, length: int, key: str) -> str | None:
    return network_key(key, length, length) if (":" in key) == (version == 6) else None


def _under(requests: DataFrame, kind: Kind, decided: Decided, rules: RuleSet) -> DataFrame:
    """Set `_decided` where a decision of this kind was in force."""
    spark, time = requests.sparkSession, F.col("time")
    if kind.scope is Scope.NETWORK and kind.prefix:
        version, _, length = kind.prefix.partition("/")
        rules = rules.model_copy(update={f"ipv{version}_network_prefix": int(length)})
    site = F.lit(EVERY_SITE) if kind.everywhere else F.col("site")
    periods = spark.createDataFrame(decided.decisions[kind])
    frame = _during(requests, periods, site, key_of(kind.scope, rules), "_in_force")
    in_force = (time > F.col("_in_force")) & F.col("shield").isNull()
    if kind.scope is Scope.GROUP:
        spared = spark.createDataFrame(decided.spared)
        frame = _during(frame, spared, site, F.col("client_key"), "_spared")
        in_force &= F.col("_spared").isNull()
    marked = frame.withColumn("_decided", F.col("_decided") | in_force.eqNullSafe(True))
    return marked.drop("_in_force", "_spared")


def _during(
    requests: DataFrame, periods: DataFrame, site: Column, key: Column, name: str
) -> DataFrame:
    """Add, under this name, the start of the key's period that holds the request."""
    time, since, until = F.col("time"), F.col(name), F.col("_until")
    # Joining by day keeps a key with years of periods from meeting them all on each request.
    days = F.explode(F.sequence(_day(since), _day(until)))
    theirs = periods.toDF("_site", "_key", name, "_until").withColumn("_day", days)
    same = (site == F.col("_site")) & (key == F.col("_key")) & (_day(time) == F.col("_day"))
    joined = requests.join(theirs, same & (time >= since) & (time < until), "left")
    return joined.select(*requests.columns, name)


def _day(time: Column) -> Column:
    return F.floor(F.unix_millis(time) / DAY_MS)
