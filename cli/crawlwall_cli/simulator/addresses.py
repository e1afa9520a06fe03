"""Addresses for visitors: never private, never a CDN's or a search engine's, and never reused."""

from collections.abc import Callable, Container, Iterable
from ipaddress import IPv4Network
from itertools import chain
from random import Random

from crawlwall.logs.known_ranges import PRIVATE, cdn_ranges, search_engine_ranges

IPV6_SHARE = 0.13
"""Of people. A crawler that rotates its address brings the share of all clients to about 15%."""
_FIRST_OCTETS = (24, 27, 36, 42, 58, 60, 61, 71, 73, 78, 79, 82, 86, 92, 112, 117, 120, 183, 223)
_IPV6_PROVIDERS = ("2003:e5", "2408:8207", "240e:3b1", "2601:646", "2a01:cb00", "2a02:8108")
_RESERVED_OCTETS = range(240, 255)
_RESERVED_IPV6 = ("2001:db8",)
"""Like those octets, nobody's, and yet not among the private ranges that are never decided on."""
_BLOCKS = 600
"""How many /16 blocks visitors come from. That is room for 39 million of them."""
_HOSTING_BLOCKS = 100
"""How many more are let by the /24, to crawlers."""
_STRIDE = 2_654_435_761
"""A prime, so that its multiples reach every place once with no record of those already taken."""


class Addresses:
    def __init__(
        self, random: Random, *, reserved: bool = False, avoid: Container[str] = ()
    ) -> None:
        """`reserved` ones are for traffic that is decided on for real.

        `avoid` holds /16 blocks, such as `24.7`, that others use.
        """
        self._random = random
        octets = _RESERVED_OCTETS if reserved else _FIRST_OCTETS
        free = [block for block in free_blocks(octets) if block not in avoid]
        blocks = random.sample(free, _BLOCKS + _HOSTING_BLOCKS)
        self._blocks, self._hosting = blocks[:_BLOCKS], blocks[_BLOCKS:]
        self._rented = 0
        self._providers = _RESERVED_IPV6 if reserved else _IPV6_PROVIDERS
        self._taken = random.randrange(1 << 32)
        self._residents: dict[str, str] = {}
        self.unlabelled: set[str] = set()
        """Handed out, and not yet in the log."""

    def visitor(self) -> str:
        if self._random.random() < IPV6_SHARE:
            return self.within(self.ipv6_subnet())
        return self.ipv4()

    def ipv4(self) -> str:
        place, host = divmod(self._next() % (_BLOCKS * 256 * 254), 254)
        return self._hand_out(f"{self._blocks[place >> 8]}.{place & 255}.{host + 1}")

    def neighbours(self, count: int) -> list[str]:
        """Addresses in a /24 that holds nobody else."""
        self._rented += 1
        place = self._rented * _STRIDE % (_HOSTING_BLOCKS * 256)
        block = f"{self._hosting[place >> 8]}.{place & 255}"
        hosts = self._random.sample(range(1, 255), count)
        return [self._hand_out(f"{block}.{host}") for host in hosts]

    def ipv6_subnet(self) -> str:
        """The first half of an address. No group is zero, so the spelling is the canonical one."""
        site, subnet = divmod(self._next() % 0xFFFF**2, 0xFFFF)
        return f"{self._random.choice(self._providers)}:{site + 1:x}:{subnet + 1:x}"

    def within(self, subnet: str) -> str:
        groups = (f"{self._random.randint(1, 0xFFFF):x}" for _ in range(4))
        return self._hand_out(":".join((subnet, *groups)))

    def resident(self, name: str, make: Callable[[], str] | None = None) -> str:
        """The one address of a client that comes back again and again."""
        if name not in self._residents:
            self._residents[name] = self._hand_out((make or self.ipv4)())
        return self._residents[name]

    def _next(self) -> int:
        self._taken += 1
        return self._taken * _STRIDE

    def _hand_out(self, address: str) -> str:
        self.unlabelled.add(address)
        return address


def free_blocks(octets: Iterable[int]) -> list[str]:
    """The /16 blocks under these first octets that touch no known range."""
    known = chain(PRIVATE, *cdn_ranges().values(), *search_engine_ranges().values())
    touched = {
        block
        for network in (IPv4Network(text) for text in known if ":" not in text)
        for block in range(int(network[0]) >> 16, (int(network[-1]) >> 16) + 1)
    }
    return [f"{a}.{b}" for a in octets for b in range(256) if a << 8 | b not in touched]
