"""Stored requests as other rules would have cleaned them, as far as what is stored can tell.

Cookies, headers and bodies are gone, so sessions, users and extracted fields stay as they are.
"""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.cleaning import matching
from crawlwall.cleaning.clean import CLEANED_FIELDS
from crawlwall.cleaning.groups import group_key
from crawlwall.cleaning.listed import with_listings
from crawlwall.cleaning.paths import has_one_path
from crawlwall.logs.client import refreshed_shield, with_client
from crawlwall.model.addresses import Shield
from crawlwall.model.rule_set import RuleSet


def cleaned_again(
    stored: DataFrame, rules: RuleSet, earlier: RuleSet, trusted_proxies: Sequence[str]
) -> DataFrame:
    """`earlier` stands for the rules that they were stored under.

    None counts as refused, since other rules might have let it through.
    """
    nothing, was_exempt = F.lit(None).cast("string"), F.col("_shield") == Shield.EXEMPT.value
    unknown = {"forwarded": nothing, "headers": F.lit(None).cast("map<string,string>")}
    frame = stored.withColumns({**unknown, "peer": F.col("client"), "_shield": F.col("shield")})
    frame = with_client(frame, trusted_proxies)
    by_header = F.lit(False)
    if rules.secret_headers:
        explained = F.col("exempt").alias("_explained")
        frame = with_listings(frame, earlier).select(*frame.columns, explained)
        by_header = was_exempt & ~F.col("_explained")
    frame = with_listings(frame.withColumn("site", _site(rules, earlier)), rules)
    filtered = matching.any_match(rules.filters) & has_one_path()
    shield = (
        F.when(F.col("exempt") | by_header, Shield.EXEMPT.value)
        .when(was_exempt, refreshed_shield(earlier.crawler_ranges))
        .otherwise(F.col("_shield"))
    )
    columns = {
        "filtered": filtered,
        "shield": shield,
        "critical": matching.any_match(rules.critical_pages),
        "trap": matching.any_match(rules.traps),
        "tags": matching.tags(rules.tags),
        "group_key": F.when(~filtered, F.coalesce("group_key", group_key())),
        "action": nothing,
        "line": F.col("offset"),
    }
    return frame.withColumns(columns).select(*CLEANED_FIELDS, "filtered")


def _site(rules: RuleSet, earlier: RuleSet) -> Column:
    site, host = F.col("site"), F.col("host")
    if rules.sites == earlier.sites:
        return site
    ungrouped = F.when(_looked_up(earlier, host) == site, host).otherwise(site)
    return F.coalesce(_looked_up(rules, ungrouped), ungrouped)


def _looked_up(rules: RuleSet, name: Column) -> Column:
    pairs = (F.lit(text) for pair in rules.site_names.items() for text in pair)
    return F.try_element_at(F.create_map(*pairs).cast("map<string,string>"), name)
