"""Address ranges, and the kinds of address that are never decided on."""

import ipaddress
from enum import StrEnum, auto
from typing import Annotated

from pydantic import AfterValidator


class Shield(StrEnum):
    """Why a request's client is never decided on."""

    PRIVATE = auto()
    CDN = auto()
    PROXY = auto()
    """A trusted proxy that named no client."""
    NAME = auto()
    """A host name or socket, which nginx cannot match."""
    SEARCH_ENGINE = auto()
    EXEMPT = auto()


def canonical_range(text: str) -> str:
    """One spelling for an address or CIDR range, always with its prefix length."""
    try:
        interface = ipaddress.ip_interface(text.strip())
    except ValueError:
        raise ValueError(f"{text!r} is not an address or a range such as 192.0.2.0/24") from None
    network = interface.network
    if interface.ip != network.network_address:
        raise ValueError(f"{text} is ambiguous: write {interface.ip} or {network}")
    if network.version == 6 and network.prefixlen >= 96 and network.network_address.ipv4_mapped:
        return f"{network.network_address.ipv4_mapped}/{network.prefixlen - 96}"
    return str(network)


Range = Annotated[str, AfterValidator(canonical_range)]
