"""One spelling for an address, and the keys made from it.

Addresses are compared in their *full* form: dotted IPv4, or all eight IPv6 groups without leading
zeros. People and nginx see the short form of RFC 5952.
"""

from collections.abc import Callable

from pyspark.sql import Column
from pyspark.sql import functions as F

from crawlwall.logs.columns import after_last, before, swap

_OCTET = "(?:1[0-9][0-9]|2[0-4][0-9]|25[0-5]|[1-9][0-9]|[0-9])"
_IPV4 = rf"{_OCTET}\.{_OCTET}\.{_OCTET}\.{_OCTET}"
_GROUP = "(?:[1-9a-f][0-9a-f]{0,3}+|0)"
_FULL = rf"^(?:{_IPV4}|(?!0:0:0:0:0:ffff:){':'.join([_GROUP] * 8)})\z"
_DECORATED = r"^\[([^\]%]*+)[^\]]*+\](?::[0-9]++)?\z|^([^:]*+):[0-9]++\z|^([^%]*+)%.*+"
_LONGEST_ZERO_RUN = r"^(.*?):(0(?::0)++):(?!(?:.*:)?\2:0:)(.*)"
_HOST_NAME = r"^(?:unix:|(?=[0-9_.-]*+[a-z])[a-z0-9_][a-z0-9_.-]{0,252}+)\z"


def is_full(text: Column) -> Column:
    return text.rlike(_FULL)


def undecorated(text: Column) -> Column:
    """Without brackets, port or zone, in lower case."""
    return F.regexp_replace(F.lower(F.trim(text)), _DECORATED, "$1$2$3")


def _without_dotted_tail(text: Column) -> Column:
    octets = F.split(after_last(text, ":"), r"\.")
    high, low = (
        F.lower(F.hex(octets[at].cast("int") * 256 + octets[at + 1].cast("int"))) for at in (0, 2)
    )
    in_hex = F.concat(F.regexp_replace(text, r"[0-9.]++\z", ""), high, F.lit(":"), low)
    return F.when(text.contains(":") & text.rlike(rf":{_IPV4}\z"), in_hex).otherwise(text)


def _with_all_groups(text: Column) -> Column:
    padded = F.regexp_replace(text, r"^(?=::)|(?<=::)\z", "0")
    missing = 9 - F.size(F.split(padded, ":"))
    filled = F.replace(padded, F.lit("::"), F.concat(F.lit(":"), F.repeat(F.lit("0:"), missing)))
    one_gap = F.size(F.split(text, "::")) <= 2
    trimmed = F.regexp_replace(filled, "(?<![^:])0{1,3}(?=[0-9a-f])", "")
    return F.when(~text.contains(":"), text).when(one_gap, trimmed)


def _unmapped(text: Column) -> Column:
    groups = F.split(text, ":")
    high, low = (F.conv(groups[at], 16, 10).cast("int") for at in (6, 7))
    dotted = F.concat_ws(".", F.shiftright(high, 8), high % 256, F.shiftright(low, 8), low % 256)
    mapped = text.rlike(rf"^0:0:0:0:0:ffff:{_GROUP}:{_GROUP}\z")
    return F.when(mapped, dotted).when(is_full(text), text)


TO_FULL: tuple[Callable[[Column], Column], ...] = (
    _without_dotted_tail,
    _with_all_groups,
    _unmapped,
)
"""From `undecorated` text to the full form, or null. Each step reads its input several times, so
a caller names the result of one before it applies the next."""


def short(full: Column) -> Column:
    framed = F.regexp_replace(F.concat(F.lit(":"), full, F.lit(":")), _LONGEST_ZERO_RUN, "$1::$3")
    unframed = F.regexp_replace(framed, r"^:(?!:)|(?<!:):\z", "")
    return F.when(full.contains("0:0"), unframed).otherwise(full)


def host_name(text: Column) -> Column:
    return F.when(text.rlike(_HOST_NAME), text)


def client_key(full: Column) -> Column:
    """An IPv4 address, or the /64 of an IPv6 one: a single machine owns all of that."""
    return F.when(full.contains(":"), _ipv6_block(F.substring_index(full, ":", 4), 64)).otherwise(
        full
    )


def network_key(key: Column, ipv4_prefix: int, ipv6_prefix: int) -> Column:
    """The address block of a client key. A host name is a block of its own."""
    octets = _masked(key, ".", 8, ipv4_prefix)
    ipv4 = F.concat(octets, F.lit(".0" * ((32 - ipv4_prefix) // 8) + f"/{ipv4_prefix}"))
    groups = swap(F.concat(F.lit("^"), before(key, "::"), F.lit(":0:0:0")), "^:", "^0:")
    ipv6 = _ipv6_block(_masked(swap(groups, "^", ""), ":", 16, ipv6_prefix), ipv6_prefix)
    return F.when(key.endswith("::/64"), ipv6).when(is_full(key), ipv4).otherwise(key)


def part_value(text: Column, base: int) -> Column:
    """An octet or a group as a number."""
    return (text if base == 10 else F.conv(text, base, 10)).try_cast("int")


def _masked(address: Column, separator: str, bits: int, prefix: int) -> Column:
    """The parts of an address that a prefix touches, with the bits beyond it cleared."""
    whole, rest = divmod(prefix, bits)
    leading = F.substring_index(address, separator, whole)
    if not rest:
        return leading
    base = 10 if bits == 8 else 16
    part = part_value(after_last(F.substring_index(address, separator, whole + 1), separator), base)
    cleared = part.bitwiseAND(-1 << (bits - rest)).cast("string")
    return F.concat(leading, F.lit(separator), F.lower(F.conv(cleared, 10, base)))


def _ipv6_block(groups: Column, prefix: int) -> Column:
    # At least four zero groups follow, so they are the run that the short form drops.
    trimmed = F.when(groups.endswith("0"), F.regexp_replace(groups, r"(?:(?:^|:)0)+\z", ""))
    return F.concat(F.coalesce(trimmed, groups), F.lit(f"::/{prefix}"))
