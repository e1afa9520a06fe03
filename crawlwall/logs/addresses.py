"""One spelling for an address, that of RFC 5952, and the keys made from it."""

import re
from ipaddress import IPv6Address
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton

DECORATED = re.compile(r"(?s)\[([^\]%]*+)[^\]]*+\](?::[0-9]++)?|([^:]*+):[0-9]++|([^%]*+)%.*+")
_HOST_NAME = re.compile(r"unix:|(?=[0-9_.-]*+[a-z])[a-z0-9_][a-z0-9_.-]{0,252}+")
_MAPPED = bytes(10) + b"\xff\xff"


def undecorated(text: str) -> str:
    """Without brackets, port or zone, in lower case."""
    text = text.strip(" ").lower()
    decorated = DECORATED.fullmatch(text)
    return "".join(decorated.groups("")) if decorated else text


def canonical(text: str) -> str | None:
    """Of an address as logs write it. None for anything else."""
    packed = _packed(text) or _packed(undecorated(text))
    return _spelled(packed.removeprefix(_MAPPED)) if packed else None


def host_name(text: str) -> str | None:
    name = undecorated(text)
    return name if _HOST_NAME.fullmatch(name) else None


def client_key(address: str) -> str:
    """An IPv4 address, or the /64 of an IPv6 one: a single machine owns all of that."""
    return _block(inet_pton(AF_INET6, address), 64) if ":" in address else address


def network_key(key: str, ipv4_prefix: int, ipv6_prefix: int) -> str:
    """The address block of a client key. A host name is a block of its own."""
    packed = _packed(key.removesuffix("/64"))
    return _block(packed, ipv4_prefix if len(packed) == 4 else ipv6_prefix) if packed else key


def _packed(text: str) -> bytes | None:
    try:
        return inet_pton(AF_INET6 if ":" in text else AF_INET, text)
    except OSError, ValueError:
        return None


def _spelled(packed: bytes) -> str:
    if len(packed) == 4:
        return inet_ntop(AF_INET, packed)
    # The C library is ten times as fast, but ends some addresses in dotted parts.
    text = inet_ntop(AF_INET6, packed)
    return str(IPv6Address(packed)) if "." in text else text


def _block(packed: bytes, prefix: int) -> str:
    free = 8 * len(packed) - prefix
    first = int.from_bytes(packed) >> free << free
    return f"{_spelled(first.to_bytes(len(packed)))}/{prefix}"
