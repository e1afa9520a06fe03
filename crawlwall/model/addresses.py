"""Address ranges, and the kinds of address that are never decided on."""

import ipaddress
from enum import StrEnum, auto
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton
from typing import Annotated

from pydantic import AfterValidator

_PREFIX_LENGTHS = {str(length): length for length in range(129)}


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
    # The C library takes the everyday spellings, ten times as fast as `ipaddress` does.
    address, slash, prefix = text.partition("/")
    family, bits = (AF_INET6, 128) if ":" in address else (AF_INET, 32)
    try:
        packed = inet_pton(family, address)
        length = _PREFIX_LENGTHS[prefix] if slash else bits
        usual = inet_ntop(family, packed)
        plain = usual == address if bits == 32 else "." not in usual + address
        if plain and not int.from_bytes(packed) & ((1 << bits - length) - 1):
            return f"{usual}/{length}"
    except OSError, ValueError, KeyError:
        pass
    return _unusual_range(text)


def _unusual_range(text: str) -> str:
    try:
        interface = ipaddress.ip_interface(text.strip())
    except ValueError:
        interface = None
    if interface is None or "%" in text:
        raise ValueError(f"{text[:60]!r} is not an address or a range such as 192.0.2.0/24")
    network = interface.network
    if interface.ip != network.network_address:
        raise ValueError(f"{text} is ambiguous: write {interface.ip} or {network}")
    first = network.network_address
    if isinstance(first, ipaddress.IPv6Address) and network.prefixlen >= 96 and first.ipv4_mapped:
        return f"{first.ipv4_mapped}/{network.prefixlen - 96}"
    return str(network)


Range = Annotated[str, AfterValidator(canonical_range)]
