"""What requests show: the signs and values that series are written over."""

import polars as pl
import pyarrow as pa
from polars import Expr, col

from crawlwall.crawlers.naming import crawlers
from crawlwall.detection import conditions, signs
from crawlwall.detection.keys import network_of
from crawlwall.detection.observations import ABSENT, BITS
from crawlwall.logs.columns import TEXT, by_value, on_distinct, only, quick_hash, stable_hash
from crawlwall.model.addresses import Shield
from crawlwall.model.crawlers import Treatment
from crawlwall.model.rule_set import RuleSet

HASHED = ("client", "target", "path", "plain_target", "referer", "user_agent", "query", "session")
NEEDED = (
    *("source", "line", "time", "site", "client_key", "group_key", "shield", "action", "filtered"),
    *("host", "method", "target", "path", "protocol", "status", "response_type", "direct"),
    *("referer", "user_agent", "browser_headers", "session", "fields"),
    *("critical", "trap", "known_offender"),
)
EVIDENCE = pa.schema(
    {
        **dict.fromkeys(("network_key", "shape", "crawler_label"), pa.string()),
        "signs": pa.int32(),
        **{f"{name}_hash": pa.int64() for name in ("source", *HASHED)},
    }
)
"""The columns that `with_evidence` adds."""


def with_evidence(requests: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    """All that needs a request's text, and nothing that depends on baselines or policies."""
    is_kept = ~requests["filtered"]
    # Most requests are filtered, and only who sent those matters.
    of_kept = _of_kept(requests.filter(is_kept), rules)
    spread = of_kept.select(pl.all().gather(only(is_kept, is_kept.cum_sum() - 1)))
    return requests.with_columns(spread).with_columns(
        col(f"{name}_hash" for name in HASHED).fill_null(ABSENT),
        signs=col("signs").fill_null(0) | _bits(_signs_of_any()),
        network_key=by_value(requests["client_key"], network_of(rules)),
        source_hash=on_distinct(requests["source"], stable_hash),
    )


def _of_kept(requests: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    requests = requests.with_columns(
        crawlers(requests, rules), page=signs.looks_like_a_page(), claims=signs.claims_a_browser()
    )
    values = requests.select(
        *("target", "path", "referer", "user_agent", "session"),
        client="client_key",
        plain_target=pl.when("direct").then(signs.without_cache_busters()),
        query=_query(rules),
    )
    described = requests.lazy().select(
        "crawler_label",
        signs=_bits(_signs_of_kept()),
        shape=signs.shape(pl.when("page").then("path")),
    )
    return described.collect().with_columns(**{f"{n}_hash": quick_hash(values[n]) for n in HASHED})


def _bits(conditions: dict[str, Expr]) -> Expr:
    bits = (holds.cast(pl.Int32) * BITS[name] for name, holds in conditions.items())
    return pl.sum_horizontal(bits)


def _signs_of_any() -> dict[str, Expr]:
    return {
        "judged": pl.sql_expr(conditions.JUDGED),
        "shielded": col("shield").is_not_null(),
        "asset": pl.sql_expr(conditions.ASSET),
        "direct": col("direct"),
        "linked": ~col("direct"),
        "failed": col("status") >= 400,
    }


def _signs_of_kept() -> dict[str, Expr]:
    page, claims, status = col("page"), col("claims"), col("status")
    treatment = col("crawler_treatment")
    return {
        **{name: col(name) for name in ("critical", "known_offender", "welcome", "impostor")},
        "kept": ~col("filtered"),
        "page": page,
        "verified": col("shield") == Shield.SEARCH_ENGINE.value,
        "head": col("method") == "HEAD",
        "post": col("method") == "POST",
        "answered": status.is_not_null(),
        "client_error": status.is_between(400, 499),
        "missing": status == 404,
        "cross_site": col("critical") & signs.may_be_cross_site(),
        "trapped": signs.is_trapped(),
        "searched": page & signs.is_from_a_search(),
        "claims_a_browser": claims,
        "browser": claims & (col("crawler").is_null() | col("impostor")),
        "impossible": claims & signs.is_impossible(),
        "inconsistent": claims & page & signs.is_inconsistent(),
        "blocked": treatment == Treatment.BLOCK.value,
        "challenged": treatment == Treatment.CHALLENGE.value,
        "throttled": treatment == Treatment.THROTTLE.value,
    }


def _query(rules: RuleSet) -> Expr:
    parts = [col("fields").map.get(name).alias(name) for name in dict.fromkeys(rules.query_fields)]
    if not parts:
        return pl.lit(None, TEXT)
    return pl.when(pl.coalesce(parts).is_not_null()).then(pl.struct(parts).struct.json_encode())
