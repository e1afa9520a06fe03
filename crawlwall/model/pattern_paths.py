"""How much work a matcher can be made to do for each character of a text.

A backtracking matcher walks every path through a pattern's automaton that fits the text, until
one succeeds. This counts the paths that the worst text keeps alive at once. A count that stays
small means linear time; `.*a.*b` gains a path with every `a`, and never stops.
"""

from collections import deque
from dataclasses import dataclass, field

from crawlwall.model.pattern_syntax import ANY, Anchor, Chars, Group, Look, Node, Repeat

MAX_TRIES = 400
"""Comparisons for one character of text. Enough for a few hundred words, or for `.*a.{0,100}b`."""
MAX_EFFORT = 1_000_000
"""Steps of this analysis: about half a second."""

_START, _END = 0, 1
Paths = dict[int, int]
"""For each state, the number of paths that are in it."""


class TooCostlyError(Exception):
    """The count passed its limit, or could not be shown to stay below it."""


@dataclass
class _Next:
    """The states that may take the next character, and in how many ways each is reached."""

    ways: Paths = field(default_factory=dict)
    certain: frozenset[int] = frozenset()
    """Those that no lookaround guards."""

    def __or__(self, other: _Next) -> _Next:
        ways = dict(self.ways)
        for state, count in other.ways.items():
            ways[state] = ways.get(state, 0) + count
        if sum(ways.values()) > MAX_TRIES:
            raise TooCostlyError
        return _Next(ways, self.certain | other.certain)


def _only(state: int) -> _Next:
    return _Next({state: 1}, frozenset({state}))


class Automaton:
    """One state for each character of a pattern, with counted repeats written out."""

    def __init__(self, pattern: Group, searched: bool) -> None:
        self._chars = [Chars(ANY), Chars(0)]
        self._next = [_Next(), _Next()]
        first = self._before(pattern, _only(_END))
        self._next[_START] = first | _only(_START) if searched else first
        self._won = {s for s, after in enumerate(self._next) if _END in after.certain}
        """States from which the match succeeds, whatever follows. No second path gets there."""
        while not searched and (lost := {s for s in self._won if not self._takes_any(s)}):
            self._won -= lost

    def matches_all_after(self, char: str) -> bool:
        """Whether every text that starts with `char` matches; without one, every text."""
        bits = 1 << ord(char) if char else ANY
        starts = self._next[_START].certain & self._won
        return any(self._chars[state].bits & bits == bits for state in starts)

    def can_start_with(self, char: str) -> bool:
        starts = self._next[_START].ways.keys() - {_START}
        return any(self._chars[state].bits >> ord(char) & 1 for state in starts)

    def check_cost(self) -> None:
        worst: dict[frozenset[object], Paths] = {frozenset(): {_START: 1}}
        queue = deque(worst)
        effort = 0
        while queue:
            tries: Paths = {}
            for state, count in worst[queue.popleft()].items():
                for target, ways in self._next[state].ways.items():
                    tries[target] = tries.get(target, 0) + count * ways
            if sum(tries.values()) > MAX_TRIES or effort > MAX_EFFORT:
                raise TooCostlyError
            for paths in self._outcomes(tries):
                effort += len(tries) + 5
                likeness = self._likeness(paths)
                known = worst.setdefault(likeness, {})
                if more := {s: n for s, n in paths.items() if n > known.get(s, 0)}:
                    known.update(more)
                    if likeness not in queue:
                        queue.append(likeness)

    def _outcomes(self, tries: Paths) -> list[Paths]:
        """The paths that survive each kind of character, leaving out kinds that fewer survive."""
        classes = {self._chars[state].bits for state in tries} - {0}
        kinds: list[tuple[int, frozenset[int]]] = [(ANY, frozenset())]
        for bits in classes:
            inside = [(kind & bits, of | {bits}) for kind, of in kinds if kind & bits]
            kinds = inside + [(kind & ~bits, of) for kind, of in kinds if kind & ~bits]
        return [
            {s: 1 if s in self._won else n for s, n in tries.items() if self._chars[s].bits & kind}
            for kind, of in kinds
            if of and not any(of < other for _, other in kinds)
        ]

    def _likeness(self, paths: Paths) -> frozenset[object]:
        """Texts that are alike share one count, the largest, which can only overestimate.

        Otherwise `.*a.{0,100}b` would have a case for every way to place an `a` in 100 characters.
        """
        places: dict[Chars, object] = {}
        for state in paths:
            chars = self._chars[state]
            places[chars] = chars if chars in places else state
        return frozenset(places.values())

    def _takes_any(self, state: int) -> bool:
        return any(self._chars[s].bits == ANY for s in self._next[state].certain & self._won)

    def _before(self, node: Node, after: _Next) -> _Next:
        match node:
            case Chars():
                self._chars.append(node)
                self._next.append(after)
                return _only(len(self._chars) - 1)
            case Group(choices):
                either = _Next()
                for choice in choices:
                    first = after
                    for part in reversed(choice):
                        first = self._before(part, first)
                    either |= first
                return either
            case Repeat(body, least, most):
                rest = after
                if most is None:
                    rest = _Next()
                    loop = self._before(body, rest) | after
                    # The body has a fixed length, so its last state holds this very object.
                    rest.ways, rest.certain = loop.ways, loop.certain
                for _ in range((most or least) - least):
                    rest = self._before(body, rest) | after
                for _ in range(least):
                    rest = self._before(body, rest)
                return rest
            case Look(ahead):
                detour = self._before(ahead, _Next({_END: 1})) if ahead else _Next()
                return _Next((after | detour).ways)
            case Anchor():
                return after
