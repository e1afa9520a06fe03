"""Bringing the search engines' ranges up to date.

They are published in a rule version, which ingest, the live job, the ledger and nginx all follow.
"""

from crawlwall.crawlers.fetching import fetch
from crawlwall.crawlers.published import check_change, read_ranges
from crawlwall.logs.known_ranges import search_engine_ranges
from crawlwall.model.crawlers import RangeList
from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.store.editor import Outcome
from crawlwall.rules.store.store import RuleStore
from crawlwall.settings import Settings


def refresh_ranges(store: RuleStore, settings: Settings, *, any_change: bool = False) -> Outcome:
    """Stores the lists that are plausible, and then raises if there was another.

    `any_change` takes a list however much it differs from the one in use.
    """
    if not settings.refresh_ranges:
        raise CrawlwallError("the setting refresh_ranges is off, so nothing is fetched")
    held = search_engine_ranges(store.rules(store.version()).crawler_ranges)
    fetched, failures = [], []
    for name, url in settings.range_urls.items():
        try:
            ranges = read_ranges(fetch(url))
            if not any_change:
                check_change(held[name], ranges)
            fetched.append(RangeList(name=name, ranges=ranges))
        except CrawlwallError as error:
            failures.append(f"{name} keeps its old ranges: {error}")
    with store.editing() as editor:
        outcome = editor.take_ranges(fetched, "crawlwall")
    if failures:
        raise CrawlwallError("\n".join(failures))
    return outcome
