"""Which declared crawler a stored request names, and how the rules treat it."""

from collections.abc import Iterator
from functools import lru_cache, partial
from ipaddress import ip_network
from itertools import chain

import polars as pl

from crawlwall.crawlers.agents import naming_word
from crawlwall.logs.columns import TEXT, by_value, only, where
from crawlwall.logs.known_ranges import search_engine_ranges
from crawlwall.model.crawler_list import by_word
from crawlwall.model.crawlers import IMPOSTOR, RangeList, Treatment, Treatments
from crawlwall.model.rule_set import RuleSet
from crawlwall.model.spans import Spans

_LARGEST_RENTED = 16
_NEAR = {4: 16, 6: 32}
_LISTED = pl.Struct(dict.fromkeys(("name", "operator", "category", "own", "borrowed"), TEXT))


def crawlers(requests: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    """From `user_agent`, `shield` and `client_key`: what each agent declares.

    `crawler`, `crawler_operator`, `crawler_category`, `crawler_treatment` and `crawler_label`
    (how a reason names it) are null when it names none. `impostor` and `welcome` are never null.
    """
    word = by_value(requests["user_agent"], naming_word)
    listed = by_value(word, partial(_listed, Treatments(rules.crawlers)), _LISTED).struct.unnest()
    # A shield hides who sent the request.
    doubted = listed["borrowed"].is_not_null() & requests["shield"].is_null()
    near = _near_engines(rules.crawler_ranges)
    impostor = where(only(doubted, requests["client_key"]), lambda key: not near.holds(key))
    treatment = listed["borrowed"].zip_with(impostor, listed["own"])
    kind = pl.when(impostor).then(pl.lit(IMPOSTOR)).otherwise("category")
    return listed.select(
        crawler="name",
        crawler_operator="operator",
        crawler_category="category",
        crawler_treatment=treatment,
        crawler_label=pl.format("{} ({})", "name", kind),
        impostor=impostor,
        welcome=treatment.eq_missing(Treatment.WELCOME.value),
    )


def _listed(treatments: Treatments, word: str) -> tuple[str | None, ...]:
    """Its crawler, and its treatment as itself and as an impostor."""
    crawler = by_word()[word]
    borrowed = treatments.of_impostor(crawler) if crawler.verifiable else None
    return tuple(each and str(each) for each in (*crawler, treatments.of(crawler), borrowed))


@lru_cache(maxsize=4)
def _near_engines(refreshed: tuple[RangeList, ...]) -> Spans:
    """Publishers add ranges beside their old ones and retire others, so an address next to a listed
    one is more likely a gap in our list than a lie."""
    return Spans.of(_widened(chain(*search_engine_ranges(refreshed).values())))


def _widened(cidrs: Iterator[str]) -> Iterator[str]:
    for network in map(ip_network, cidrs):
        # Google and Microsoft also crawl from patches of their clouds, where anyone is a neighbour.
        if network.num_addresses > _LARGEST_RENTED:
            yield str(network.supernet(new_prefix=min(network.prefixlen, _NEAR[network.version])))
