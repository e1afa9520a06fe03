"""Whether an address in its full form lies in some ranges."""

import socket
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pyspark.sql import Column

from crawlwall.logs.trie import alternatives


class Span(NamedTuple):
    """A range as the parts that all its addresses share, and the values of the next part."""

    separator: str
    shared: list[str]
    low: int
    high: int


def span_of(cidr: str) -> Span:
    """Takes a canonical range. `ipaddress` would be five times slower on long lists."""
    address, _, length = cidr.partition("/")
    if ":" in address:
        groups = struct.unpack("!8H", socket.inet_pton(socket.AF_INET6, address))
        separator, bits, base, parts = ":", 16, 16, [f"{group:x}" for group in groups]
    else:
        separator, bits, base, parts = ".", 8, 10, address.split(".")
    whole = max(int(length) - 1, 0) // bits
    low = int(parts[whole], base)
    return Span(separator, parts[:whole], low, low + (1 << ((whole + 1) * bits - int(length))) - 1)


def in_ranges(full: Column, ranges: Iterable[str]) -> Column:
    """For lists of up to a few thousand, as a pattern that reads the address once."""
    return _in_spans(full, map(span_of, ranges))


def near_ranges(full: Column, ranges: Iterable[str]) -> Column:
    """Whether the first two parts fit. Java prepares each match in time that grows with the
    pattern, so for long lists this is ten times quicker than `in_ranges`."""

    def widened(span: Span) -> Span:
        if len(span.shared) < 2:
            return span
        second = int(span.shared[1], 10 if span.separator == "." else 16)
        return Span(span.separator, span.shared[:1], second, second)

    return _in_spans(full, (widened(span_of(cidr)) for cidr in ranges))


def _in_spans(full: Column, spans: Iterable[Span]) -> Column:
    return full.rlike("^" + alternatives(text for span in spans for text in _spellings(span)))


def _spellings(span: Span) -> Iterator[list[str]]:
    """Sequences of pattern atoms that together match the beginnings of a span's addresses."""
    separator = r"\." if span.separator == "." else ":"
    shared = [atom for part in span.shared for atom in (*part, separator)]
    end = r"\z" if len(span.shared) == (3 if span.separator == "." else 7) else separator
    if span.separator == ".":
        yield from ([*shared, *str(octet), end] for octet in range(span.low, span.high + 1))
        return
    free_digits = min((span.high - span.low).bit_length() // 4, 3)
    for value in range(span.low, span.high + 1, 16**free_digits):
        fixed = value >> (4 * free_digits)
        if fixed or not free_digits:
            yield [*shared, *f"{fixed:x}", *["[0-9a-f]"] * free_digits, end]
        else:
            yield [*shared, f"[0-9a-f]{{1,{free_digits}}}", end]
