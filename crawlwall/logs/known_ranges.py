"""Address ranges that are no visitor's: private networks, CDNs and search engines.

Each file under `ranges/` is a snapshot of its publisher's list, and says where and when from.
"""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from crawlwall.model.addresses import canonical_range
from crawlwall.model.errors import UsageError

if TYPE_CHECKING:
    from crawlwall.model.crawlers import RangeList

# Not `ipaddress`'s idea of private: that takes in the documentation ranges and 240.0.0.0/4, where
# examples, anonymised logs and Cloudflare's pseudo IPv4 put visitors.
PRIVATE: tuple[str, ...] = (
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "::/128",
    "::1/128",
    "fc00::/7",
    "fe80::/10",
)
_CDNS = (
    "akamai",
    "azure-front-door",
    "cloudflare",
    "cloudfront",
    "fastly",
    "google-lb",
    "imperva",
    "sucuri",
)
_SEARCH_ENGINES = ("applebot", "bingbot", "google-special", "googlebot")


def cdn_ranges() -> dict[str, tuple[str, ...]]:
    """The addresses from which each CDN connects to a site's own servers."""
    return {name: _published(name) for name in _CDNS}


def search_engine_ranges(refreshed: Iterable[RangeList] = ()) -> dict[str, tuple[str, ...]]:
    """The crawlers' own addresses: no cloud or fetcher that a stranger could send requests from.

    `refreshed` is a rule set's `crawler_ranges`.
    """
    snapshots = {name: _published(name) for name in _SEARCH_ENGINES}
    return snapshots | {newer.name: newer.ranges for newer in refreshed}


def proxy_ranges(names: Iterable[str]) -> tuple[str, ...]:
    """The canonical ranges that `--trusted-proxy` values stand for, each once."""
    named = {"private": PRIVATE, **cdn_ranges()}
    ranges: list[str] = []
    for item in (part.strip() for name in names for part in name.split(",")):
        if not item:
            continue
        try:
            ranges += named.get(item.lower()) or [canonical_range(item)]
        except ValueError as error:
            raise UsageError(
                f"--trusted-proxy: {error}. It takes an address, a range or one of: "
                f"{', '.join(named)}"
            ) from None
    return tuple(dict.fromkeys(ranges))


@cache
def _published(name: str) -> tuple[str, ...]:
    lines = (files("crawlwall.logs") / "ranges" / f"{name}.txt").read_text("utf-8").splitlines()
    return tuple(line for line in lines if line and not line.startswith("#"))
