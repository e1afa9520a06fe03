"""Reading a search engine's list of ranges. Whatever it lists is never stopped, so doubt it."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Network, IPv6Network, collapse_addresses, ip_network
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from crawlwall.logs.known_ranges import PRIVATE
from crawlwall.model.addresses import Range
from crawlwall.model.errors import CrawlwallError

MOST_PREFIXES = 2000
MOST_ADDRESSES = {4: 2**17, 6: 2**97}
"""Two of the widest ranges. Each snapshot has about 5,000 of IPv4."""
MOST_GROWTH = 4
_WIDEST = {4: 16, 6: 32}

Network = IPv4Network | IPv6Network


class _Prefix(BaseModel):
    ipv4: Range | None = Field(default=None, alias="ipv4Prefix")
    ipv6: Range | None = Field(default=None, alias="ipv6Prefix")


class _Document(BaseModel):
    """As Google, Microsoft and Apple all write it."""

    prefixes: list[_Prefix] = Field(max_length=MOST_PREFIXES)


def read_ranges(document: bytes) -> tuple[str, ...]:
    """Merged and in order, like the snapshots. One wrong entry refuses the whole list."""
    try:
        prefixes = _Document.model_validate_json(document).prefixes
    except ValidationError as invalid:
        cause = invalid.errors()[0]["msg"].removeprefix("Value error, ")
        raise CrawlwallError(f"the answer is no list of ranges: {cause}") from None
    networks = [ip_network(text) for each in prefixes for text in (each.ipv4, each.ipv6) if text]
    if not networks:
        raise CrawlwallError("the list is empty")
    private = [ip_network(text) for text in PRIVATE]
    for network in networks:
        if network.prefixlen < _WIDEST[network.version]:
            raise CrawlwallError(f"it lists {network}, which is too wide for a crawler")
        if not network.is_global or network.is_multicast or any(map(network.overlaps, private)):
            raise CrawlwallError(f"it lists {network}, which is not public")
    for version, most in MOST_ADDRESSES.items():
        if (size := _size(networks, version)) > most:
            raise CrawlwallError(
                f"it lists {size:,} addresses of IPv{version}, and at most {most:,} may be"
            )
    return tuple(str(network) for version in (4, 6) for network in _merged(networks, version))


def check_change(held: Sequence[str], fetched: Sequence[str]) -> None:
    """A list that was cut short, or is another product's, can be well formed."""
    old, new = ([ip_network(text) for text in ranges] for ranges in (held, fetched))
    for version in (4, 6):
        lost = _size([*old, *new], version) - _size(new, version)
        if 2 * lost > _size(old, version):
            raise CrawlwallError(f"it lacks most of the IPv{version} addresses listed so far")
        if _size(new, version) > MOST_GROWTH * _size(old, version):
            raise CrawlwallError(
                f"it has more than {MOST_GROWTH} times the IPv{version} addresses listed so far"
            )


def _merged(networks: Iterable[Any], version: int) -> Iterable[Network]:
    return collapse_addresses(network for network in networks if network.version == version)


def _size(networks: Iterable[Network], version: int) -> int:
    return sum(network.num_addresses for network in _merged(networks, version))
