"""Sets of addresses, as sorted stretches of numbers. All of IPv6 comes after all of IPv4."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton
from typing import Self

Span = tuple[int, int]
"""The first address, and the one after the last."""

_IPV6 = 1 << 128


def span_of(cidr: str) -> Span:
    """Of a canonical address or range. Raises OSError or ValueError for anything else."""
    address, _, prefix = cidr.partition("/")
    family, bits, base = (AF_INET6, 128, _IPV6) if ":" in address else (AF_INET, 32, 0)
    first = base + int.from_bytes(inet_pton(family, address))
    return first, first + (1 << bits - int(prefix or bits))


def is_address(key: str) -> bool:
    """Or a range. A key may also be a group, or a host name from a log."""
    try:
        return bool(span_of(key))
    except OSError, ValueError:
        return False


class Spans:
    def __init__(self, spans: Iterable[Span] = ()) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        for start, end in sorted(spans):
            if self._ends and start <= self._ends[-1]:
                self._ends[-1] = max(end, self._ends[-1])
            else:
                self._starts.append(start)
                self._ends.append(end)

    @classmethod
    def of(cls, cidrs: Iterable[str]) -> Self:
        return cls(map(span_of, cidrs))

    def __iter__(self) -> Iterator[Span]:
        return zip(self._starts, self._ends, strict=True)

    def covers(self, span: Span) -> bool:
        place = bisect_right(self._starts, span[0]) - 1
        return place >= 0 and span[1] <= self._ends[place]

    def holds(self, key: str) -> bool:
        """A host name is in no range."""
        try:
            return self.covers(span_of(key))
        except OSError, ValueError:
            return False

    def cut_from(self, spans: Iterable[Span]) -> Iterator[Span]:
        """What is left of them without these addresses."""
        for start, end in spans:
            place = bisect_right(self._ends, start)
            while place < len(self._starts) and self._starts[place] < end:
                if start < self._starts[place]:
                    yield start, self._starts[place]
                start = self._ends[place]
                place += 1
            if start < end:
                yield start, end


def cidrs(spans: Iterable[Span]) -> Iterator[str]:
    """The fewest ranges that make up each span. `ipaddress` takes ten times as long."""
    for start, end in spans:
        family, bits, base = (AF_INET6, 128, _IPV6) if start >= _IPV6 else (AF_INET, 32, 0)
        while start < end:
            size = min(start & -start or _IPV6, 1 << (end - start).bit_length() - 1)
            address = inet_ntop(family, (start - base).to_bytes(bits // 8))
            yield f"{address}/{bits - size.bit_length() + 1}"
            start += size
