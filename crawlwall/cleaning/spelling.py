"""A rule's pattern, spelled for Polars, which matches it ten times as fast as `re`."""

import re
from collections.abc import Iterable

from crawlwall.model.pattern_syntax import Anchor, Chars, Group, Node, Repeat, parse
from crawlwall.model.patterns import MAX_SIZE, size

_EVERY = r"\x00-\x{10ffff}"


class _LooksAround(Exception):
    pass


def for_polars(patterns: Iterable[str]) -> str | None:
    """It matches a whole text where any of these does. None if they look around, or are large."""
    whole = Group(tuple((parse(pattern),) for pattern in patterns))
    try:
        return f"^{_spelled(whole)}$" if size(whole) <= MAX_SIZE else None
    except _LooksAround:
        return None


def _spelled(node: Node) -> str:
    match node:
        case Chars(bits):
            # By code point, since Polars would give `\w` and `(?i)` their Unicode meanings.
            runs = re.finditer("1+", f"{max(bits, ~bits):b}"[::-1])
            members = "".join(rf"\x{{{run.start():x}}}-\x{{{run.end() - 1:x}}}" for run in runs)
            return f"[{'^' * ((bits < 0) == bool(members))}{members or _EVERY}]"
        case Group(choices):
            return f"(?:{'|'.join(''.join(map(_spelled, choice)) for choice in choices)})"
        case Repeat(body, least, most):
            return f"{_spelled(body)}{{{least},{most or ''}}}"
        case Anchor():
            return ""
    raise _LooksAround
