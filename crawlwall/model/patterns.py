"""Regular expressions in rules.

Cleaning runs them on text that visitors choose, and so does nginx. An accepted pattern means the
same to Python's `re` with `FLAGS` and to nginx's PCRE, takes time linear in the text, and a bounded
stack.
"""

import re
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from crawlwall.model.pattern_paths import Automaton, TooCostlyError
from crawlwall.model.pattern_syntax import Anchor, Chars, Group, Look, Node, Repeat, parse

FLAGS = re.DOTALL | re.ASCII
MAX_SIZE = 2000
"""Characters and groups with every counted repeat written out. Each can cost a stack frame."""

_SLOW = (
    "a visitor could make it backtrack badly, because its repeats or choices can share the same "
    "text in too many ways. "
)
_REWRITE_WHOLE = (
    "Keep one open repeat before the end: for .*a.*b write .*a.{0,100}b, [^a]*a.*b or "
    r"(?=.*a).*b; for .*\d+x write .*\dx; and end no lookahead with .*"
)
_REWRITE_SEARCHED = (
    r"With `occurrences` it is tried at every position: drop any .* and give each repeat a limit, "
    r"such as \d{1,20}"
)


def check_pattern(pattern: str) -> str:
    """For a pattern that must match a whole text."""
    _analysed(pattern, searched=False)
    return pattern


def check_searched(pattern: str) -> None:
    """For a pattern whose occurrences are counted."""
    _analysed(pattern, searched=True)


def matches_everything(pattern: str, starting: str = "") -> bool:
    """Whether every text matches that is not empty and has that first character."""
    return _analysed(pattern, searched=False).matches_all_after(starting)


def can_start_with(pattern: str, char: str) -> bool:
    return _analysed(pattern, searched=False).can_start_with(char)


@lru_cache(maxsize=2048)
def _analysed(pattern: str, *, searched: bool) -> Automaton:
    tree = parse(pattern)
    _check_shape(tree, first=True, last=not searched)
    if size(tree) > MAX_SIZE:
        raise ValueError(
            f"its repeats come to more than {MAX_SIZE:,} characters and groups, which could "
            "overflow the matcher's stack; use smaller counts, or * on one character class"
        )
    if searched and _can_be_empty(tree):
        raise ValueError("it can match no text at all, so its occurrences cannot be counted")
    try:
        automaton = Automaton(tree, searched)
        automaton.check_cost()
    except TooCostlyError:
        raise ValueError(_SLOW + (_REWRITE_SEARCHED if searched else _REWRITE_WHOLE)) from None
    return automaton


def _check_shape(node: Node, first: bool, last: bool) -> None:
    match node:
        case Anchor("^") if not first:
            raise ValueError(r"`^` belongs at the start; for .*(^|/) write (.*/)?, or \^ for a ^")
        case Anchor("$") if not last:
            # Matchers differ on whether it also matches before a final line break.
            raise ValueError(
                "`$` belongs at the very end, and not with `occurrences`; elsewhere write (?!.) "
                r"for the end of the text, or \$ for a dollar sign"
            )
        case Group(choices):
            for choice in choices:
                for place, part in enumerate(choice):
                    _check_shape(part, first and place == 0, last and place == len(choice) - 1)
        case Look(Group() as body):
            _check_shape(body, first, last=False)
        case Repeat(Group() as body, _, most, text):
            if most is None and not _loops_without_recursion(body):
                raise ValueError(
                    f"{text} repeats a group without limit, which can backtrack badly or overflow "
                    "the stack; repeat one character class, such as [ab]* for (a|b)*, or give "
                    "a limit, such as (?:/[^/]+){1,20}"
                )
            if most != 1 and _can_be_empty(body):
                raise ValueError(f"{text} repeats a group that can be empty; make it need text")
            _check_shape(body, first and most == 1, last and most == 1)


def _loops_without_recursion(node: Node) -> bool:
    """Only while every round is equally long, which no class with emoji in it is taken to be."""
    match node:
        case Chars(bits):
            return bits >> 0x10000 == 0
        case Group([choice]):
            return all(map(_loops_without_recursion, choice))
        case Repeat(body, least, most):
            return least == most and _loops_without_recursion(body)
    return False


def _can_be_empty(node: Node) -> bool:
    match node:
        case Group(choices):
            return any(all(map(_can_be_empty, choice)) for choice in choices)
        case Repeat(body, least):
            return not least or _can_be_empty(body)
    return not isinstance(node, Chars)


def size(node: Node) -> int:
    match node:
        case Group(choices):
            return 3 + sum(size(part) for choice in choices for part in choice)
        case Repeat(body, least, most):
            return size(body) * (most or least + 1)
        case Look(Group() as body):
            return size(body)
    return 1


Pattern = Annotated[
    str, StringConstraints(min_length=1, max_length=1000), AfterValidator(check_pattern)
]
