"""Reads the regular expressions that mean the same to Python and to nginx, and no others.

Python's own parser will not do: it takes more, and rewrites `(a|b)*` into something harmless that
nginx never sees.
"""

import re
from dataclasses import dataclass
from typing import NoReturn

MAX_NESTING = 20
ANY = -1


@dataclass(frozen=True, eq=False)
class Chars:
    """One character. Bit n stands for code point n, so a negated class is a negative number."""

    bits: int


@dataclass(frozen=True)
class Group:
    choices: tuple[tuple[Node, ...], ...]


@dataclass(frozen=True)
class Repeat:
    body: Chars | Group
    least: int
    most: int | None
    text: str


@dataclass(frozen=True)
class Look:
    """A lookahead, or with no body a lookbehind."""

    body: Group | None


@dataclass(frozen=True)
class Anchor:
    symbol: str


Node = Chars | Group | Repeat | Look | Anchor


def _span(first: str, last: str) -> int:
    return (2 << ord(last)) - (1 << ord(first))


_UPPER, _LOWER, _DIGITS = _span("A", "Z"), _span("a", "z"), _span("0", "9")
_CLASSES = {
    "d": _DIGITS,
    "w": _UPPER | _LOWER | _DIGITS | _span("_", "_"),
    "s": _span("\t", "\r") | _span(" ", " "),
}
_CLASSES |= {letter.upper(): ~bits for letter, bits in _CLASSES.items()}
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_OTHER_ESCAPES = {
    "123456789k": "a back-reference; spell out the choices",
    "bB": r"a word boundary, which differs between matchers; use (?<!\w) or (?!\w)",
    "AZzG": "an anchor; a pattern matches as a whole without one",
    "pP": r"a Unicode property; use a range such as [\u4e00-\u9fff]",
    "QE": "a quotation; put a backslash before each special character",
}
_OTHER_GROUPS = {
    r"\?P=": "a back-reference; spell out the choices",
    r"\?P?<": "a named group; use (?:...)",
    r"\?>": "an atomic group; use (?:...)",
    r"\?#": "a comment; use the rule's `note`",
    r"\?[a-zA-Z-]": "a flag; only (?i) at the very start is allowed, and `.` matches line breaks",
    r"\?": "an unknown kind of group; use (?:...)",
}
_QUANTIFIER = re.compile(r"(?:([*+?])|\{([0-9]{1,9})(,([0-9]{0,9}))?\})\??")
_CODE_POINT = re.compile(r"x([0-9a-fA-F]{2})|u(?![dD][89a-fA-F])([0-9a-fA-F]{4})")
_OPENING = re.compile(r"\?(?::|<?[=!])|")


def parse(pattern: str) -> Group:
    """Raises ValueError, naming the construct and what to write in its place."""
    return _Parser(pattern).whole()


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.text = pattern
        self.at = 0
        self.ignore_case = self.take("(?i)")

    def whole(self) -> Group:
        for at, char in enumerate(self.text):
            if not char.isprintable():
                self.refuse(
                    at,
                    "an invisible or control character; use single quotes, and "
                    rf"\u{ord(char):04x} if you mean it",
                )
        group = self.group(0)
        if self.at < len(self.text):
            self.refuse(self.at, r"`)` closes nothing; write \) for the character")
        return group

    def refuse(self, at: int, cause: str) -> NoReturn:
        raise ValueError(f"at character {at + 1}, {cause}")

    def take(self, text: str) -> bool:
        found = self.text.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def group(self, depth: int) -> Group:
        if depth > MAX_NESTING:
            self.refuse(self.at - 1, f"groups are nested more than {MAX_NESTING} deep")
        choices: list[list[Node]] = [[]]
        while (char := self.peek()) not in ("", ")"):
            if char == "|":
                self.at += 1
                choices.append([])
            else:
                choices[-1].append(self.repeated(depth))
        return Group(tuple(map(tuple, choices)))

    def repeated(self, depth: int) -> Node:
        start = self.at
        body = self.atom(depth)
        found = _QUANTIFIER.match(self.text, self.at)
        if not found or not isinstance(body, Chars | Group):
            return body
        self.at = found.end()
        if self.peek() == "+":
            self.refuse(self.at, "a possessive quantifier; remove the `+`")
        symbol, low, comma, high = found.groups()
        most: int | None
        if symbol:
            least, most = int(symbol == "+"), 1 if symbol == "?" else None
        else:
            least = int(low)
            most = int(high) if high else None if comma else least
        if most is not None and most < max(least, 1):
            self.refuse(found.start(), f"{found[0]} allows no repeat; put the larger number last")
        return Repeat(body, least, most, self.text[start : self.at])

    def atom(self, depth: int) -> Node:
        start, char = self.at, self.peek()
        self.at += 1
        match char:
            case "(":
                return self.bracketed(start, depth)
            case "[":
                return self.char_class(start)
            case ".":
                return Chars(ANY)
            case "^" | "$":
                return Anchor(char)
            case "{" if self.peek() == ",":
                self.refuse(start, "matchers differ on {,n}; write {0,n}")
            case "*" | "+" | "?" | "{":
                self.refuse(
                    start,
                    rf"`{char}` has nothing to repeat; write \{char} for the character, or .* for "
                    "any text",
                )
            case "\\":
                return Chars(self.folded(self.escape()))
        return Chars(self.folded(1 << ord(char)))

    def bracketed(self, start: int, depth: int) -> Node:
        opening = next(_OPENING.finditer(self.text, self.at))[0]
        if not opening:
            for sign, cause in _OTHER_GROUPS.items():
                if re.match(sign, self.text[self.at :]):
                    self.refuse(start, cause)
        self.at += len(opening)
        body = self.group(depth + 1)
        if not self.take(")"):
            self.refuse(start, r"`(` is never closed; write \( for the character")
        if opening in ("", "?:"):
            return body
        if "<" not in opening:
            return Look(body)
        # Matchers differ on which longer ones they take.
        if [[type(node) for node in choice] for choice in body.choices] != [[Chars]]:
            self.refuse(start, r"a lookbehind may hold only one character or class, as in (?<!\d)")
        return Look(None)

    def char_class(self, start: int) -> Chars:
        negated = self.take("^")
        bits = self.members(start)
        while not self.take("]"):
            bits |= self.members(start)
        return Chars(~self.folded(bits) if negated else self.folded(bits))

    def members(self, start: int) -> int:
        at, low = self.at, self.member(start)
        if self.peek() != "-" or self.text.startswith(("-]", "--"), self.at):
            return low
        self.at += 1
        high = self.member(start)
        if not 0 < low <= high or low.bit_count() != 1 or high.bit_count() != 1:
            self.refuse(at, rf"{self.text[at : self.at]} is no range; write \- for a hyphen")
        return 2 * high - low

    def member(self, start: int) -> int:
        char, pair = self.peek(), self.text[self.at : self.at + 2]
        if not char:
            self.refuse(start, r"`[` is never closed; write \[ for the character")
        if char in "[]":
            self.refuse(self.at, rf"a nested or empty set; write \{char} for the character")
        if pair in ("&&", "--", "||", "~~"):
            self.refuse(self.at, f"`{pair}` is a set operation; list the characters you want")
        self.at += 1
        return self.escape() if char == "\\" else 1 << ord(char)

    def escape(self) -> int:
        if code := _CODE_POINT.match(self.text, self.at):
            self.at = code.end()
            return 1 << int(code[1] or code[2], 16)
        char = self.peek()
        self.at += 1
        if char in _CLASSES:
            return _CLASSES[char]
        if char not in _CONTROLS and (not char or char.isalnum() or not char.isascii()):
            known = (why for letters, why in _OTHER_ESCAPES.items() if char and char in letters)
            unknown = r"no escape that all matchers share; use the character, \xHH or \uHHHH"
            self.refuse(self.at - 2, rf"\{char} is {next(known, unknown)}")
        return 1 << ord(_CONTROLS.get(char, char))

    def folded(self, bits: int) -> int:
        if not self.ignore_case:
            return bits
        return bits | (bits & _UPPER) << 32 | (bits & _LOWER) >> 32
