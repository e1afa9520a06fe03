"""What a person types, as the keys that Spark and nginx use."""

import ipaddress
import re
from collections.abc import Iterable
from typing import NamedTuple

from crawlwall.decisions.groups import is_group
from crawlwall.logs.addresses import DECORATED
from crawlwall.model.addresses import canonical_range
from crawlwall.model.errors import UsageError
from crawlwall.model.policies import Scope

_HOST_NAME = re.compile(r"(?i)(?=.*[a-z])[a-z0-9_][a-z0-9_.-]*")
_CLIENT_BITS = {4: 32, 6: 64}


class Target(NamedTuple):
    """An address or a range."""

    network: ipaddress.IPv4Network | ipaddress.IPv6Network

    @classmethod
    def parse(cls, text: str) -> Target:
        """Takes an address as logs write it, too: with brackets, a port or a zone."""
        text = text.strip()
        if is_group(text):
            raise UsageError(
                f"{text} is a group, not an address. People may share it, so it cannot be blocked "
                "or allowed; `crawlwall unblock` lifts its decision"
            )
        if decorated := DECORATED.fullmatch(text):
            text = "".join(decorated.groups(""))
        try:
            return cls(ipaddress.ip_network(canonical_range(text)))
        except ValueError as error:
            if _HOST_NAME.fullmatch(text):
                raise UsageError(
                    f"{text[:60]!r} is not an address. nginx sees only addresses, so a host name "
                    "cannot be blocked or allowed"
                ) from None
            raise UsageError(str(error)) from None

    @property
    def scope(self) -> Scope:
        wide = self.network.prefixlen < _CLIENT_BITS[self.network.version]
        return Scope.NETWORK if wide else Scope.CLIENT

    @property
    def key(self) -> str:
        """An IPv6 address stands for its /64."""
        length = min(self.network.prefixlen, _CLIENT_BITS[self.network.version])
        key = self.network.supernet(new_prefix=length)
        return str(key.network_address if key.num_addresses == 1 else key)

    @property
    def cidr(self) -> str:
        return str(self.network)

    def networks(self, prefixes: Iterable[tuple[int, int]]) -> list[str]:
        """The keys of the networks of these IP versions and lengths that hold it."""
        own = self.network
        return [
            str(own.supernet(new_prefix=length))
            for version, length in prefixes
            if version == own.version and length <= own.prefixlen
        ]

    def __str__(self) -> str:
        return str(self.network.network_address if self.network.num_addresses == 1 else self.cidr)
