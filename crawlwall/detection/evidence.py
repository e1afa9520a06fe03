"""From requests to observations: what each series sees of each request."""

from collections.abc import Collection

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.crawlers.naming import with_crawler
from crawlwall.detection import signs
from crawlwall.detection.baselines import OF_SITES, Baselines, Topic
from crawlwall.model.indicators import Series
from crawlwall.model.rule_set import RuleSet

_FEWEST_REFERERS = 20
_OF_SHAPES = frozenset({"page", "asset", "inconsistent"})
_OF_SITES = frozenset({*OF_SITES, Topic.USUAL_GROUP_CLIENTS, "unlinked"})
LEARNED = _OF_SHAPES | _OF_SITES
"""The columns that depend on baselines."""
_OF_CRAWLERS = frozenset(
    {"welcome", "browser", "impossible", "inconsistent", "impostor", "crawler_treatment"}
)


def observed(
    requests: DataFrame, series: Collection[Series], rules: RuleSet, baselines: Baselines | None
) -> DataFrame:
    """`site`, `client_key`, `group_key`, `time` in milliseconds, `kept`, and a column a series.

    That is null where the series sees nothing. Values are 64-bit hashes, but for baselines.
    """
    needed = {column for one in series for column in one.columns}
    return described(requests, needed, rules, baselines).select(
        "site",
        "client_key",
        "group_key",
        F.unix_millis("time").alias("time"),
        (~F.col("filtered")).alias("kept"),
        *(_observation(one).alias(one.name) for one in series),
    )


def described(
    requests: DataFrame, needed: set[str], rules: RuleSet, baselines: Baselines | None
) -> DataFrame:
    """Add the columns that series are written over. Joins are made only for the `needed` ones."""
    unknown = {topic.value: F.lit(None).cast("bigint") for topic in Topic}
    frame = requests.withColumn("page", signs.looks_like_a_page())
    if baselines and needed & _OF_SHAPES:
        frame = baselines.of_keys(frame, Topic.EMBEDDED, F.when(F.col("page"), signs.shape()))
    if baselines and needed & _OF_SITES:
        frame = baselines.of_sites(frame)
    if baselines and Topic.USUAL_GROUP_CLIENTS in needed:
        frame = baselines.of_keys(frame, Topic.USUAL_GROUP_CLIENTS, F.col("group_key"))
    frame = frame.withColumns({n: null for n, null in unknown.items() if n not in frame.columns})
    embedded = F.col(Topic.EMBEDDED).isNotNull() & ~F.col("critical")
    warm = F.col(Topic.USUAL_CLIENTS).isNotNull()
    frame = frame.withColumns(
        {
            "page": F.col("page") & ~embedded,
            "asset": signs.is_asset() | (embedded & ~F.col("direct")),
            "unlinked": F.when(_sends_referers(), F.col("direct")),
            "cross_site": signs.may_be_cross_site(),
            "trapped": signs.is_trapped(),
            "query": _query(rules),
            Topic.USUAL_ASSET_SHARE: F.greatest(
                Topic.USUAL_ASSET_SHARE, Topic.SEARCHERS_ASSET_SHARE
            ),
            Topic.USUAL_GROUP_CLIENTS: F.coalesce(Topic.USUAL_GROUP_CLIENTS, F.when(warm, 0)),
        }
    )
    if not needed & _OF_CRAWLERS:
        return frame
    frame = with_crawler(frame, rules)
    return frame.withColumn(
        "browser", signs.claims_a_browser() & (F.col("crawler").isNull() | F.col("impostor"))
    ).withColumns(
        {
            "impossible": F.col("browser") & signs.is_impossible(),
            "inconsistent": F.col("browser") & F.col("page") & signs.is_inconsistent(),
        }
    )


def _sends_referers() -> Column:
    """A site can tell browsers to send none. Until that is known, it is taken not to."""
    return F.coalesce(F.col(Topic.USUAL_REFERER_SHARE) >= _FEWEST_REFERERS, F.lit(True))


def _query(rules: RuleSet) -> Column:
    parts = [F.try_element_at("fields", F.lit(name)) for name in rules.query_fields]
    if not parts:
        return F.lit(None)
    return F.when(F.coalesce(*parts).isNotNull(), F.to_json(F.array(*parts)))


def _observation(series: Series) -> Column:
    when = series.when if series.filtered_too else f"not filtered and ({series.when})"
    value = series.value
    if value and not series.is_baseline:
        value = f"if(({value}) is null, null, xxhash64({value}))"
    return F.expr(f"if({when}, {value or 'true'}, null)")


def asset_loads(requests: DataFrame, rules: RuleSet, baselines: Baselines | None) -> DataFrame:
    """The `site`, `client_key` and `time` of each asset that was served."""
    frame = described(requests.where(signs.is_judged()), {"asset"}, rules, baselines)
    return frame.where("asset").select("site", "client_key", "time")
