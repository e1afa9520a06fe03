"""Stored requests as other rules would have cleaned them, as far as what is stored can tell.

Cookies, headers and bodies are gone, so sessions, users and extracted fields stay as they are.
"""

from collections.abc import Sequence
from functools import partial

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame

from crawlwall.cleaning.clean import CLEANED, is_filtered, labels, site_of
from crawlwall.cleaning.groups import group_key
from crawlwall.cleaning.listed import is_exempt
from crawlwall.logs.bridge import mapped
from crawlwall.logs.client import clients, refreshed_shield
from crawlwall.logs.columns import TEXT, TEXT_MAP, cases, only
from crawlwall.model.addresses import Shield
from crawlwall.model.rule_set import RuleSet


def cleaned_again(
    stored: DataFrame, rules: RuleSet, earlier: RuleSet, trusted_proxies: Sequence[str]
) -> DataFrame:
    """`earlier` stands for the rules that they were stored under.

    None counts as refused, since other rules might have let it through.
    """
    again = partial(_again, rules, earlier, trusted_proxies)
    columns = CLEANED.remove(CLEANED.get_field_index("line"))
    out = columns.append(pa.field("filtered", pa.bool_()))
    return mapped(stored.select(columns.names), again, out)


def _again(
    rules: RuleSet, earlier: RuleSet, trusted_proxies: Sequence[str], stored: pl.DataFrame
) -> pl.DataFrame:
    stored = stored.with_columns(headers=pl.lit(None, TEXT_MAP), action=pl.lit(None, TEXT))
    was_exempt = stored["shield"].eq_missing(Shield.EXEMPT.value)
    by_header = was_exempt & ~is_exempt(stored, earlier) & bool(rules.secret_headers)
    unlisted = clients(only(was_exempt, stored["client"]), None, trusted_proxies)
    own = refreshed_shield(unlisted, earlier.crawler_ranges).zip_with(was_exempt, stored["shield"])
    requests = stored.with_columns(site=_site(stored, rules, earlier))
    filtered = is_filtered(requests, rules)
    return requests.with_columns(
        **labels(requests, rules, filtered.is_not_null()),
        filtered=filtered,
        shield=cases((is_exempt(requests, rules) | by_header, Shield.EXEMPT)).fill_null(own),
        group_key=only(~filtered, stored["group_key"]).fill_null(group_key(requests, ~filtered)),
    )


def _site(stored: pl.DataFrame, rules: RuleSet, earlier: RuleSet) -> pl.Series:
    site, host = stored["site"], stored["host"]
    if rules.sites == earlier.sites:
        return site
    return site_of(host.zip_with(site_of(host, earlier) == site, site), rules)
