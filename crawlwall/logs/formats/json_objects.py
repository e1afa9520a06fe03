"""Lines as JSON objects, also those of servers that write almost JSON."""

import re
from typing import Any

import msgspec
from polars import Series

from crawlwall.logs.columns import TEXT
from crawlwall.logs.formats import clf
from crawlwall.logs.formats.json_keys import Key

_NEXT = r'(?:, ?"|\})'
_REPAIRS = {
    # Where a format leaves a number unquoted, nginx may write nothing, `-` or a list of them.
    rf'" ?: ?+(?!-?\d++(?:\.\d++)? ?{_NEXT})[-\d., :]{{0,200}}?(?={_NEXT})': '":null',
    # Its status 009.
    r'" ?: ?0+(?=\d)': '":',
    # Half of a surrogate pair, which is how Python's loggers write a byte that is not UTF-8.
    r"(?i)(?<!\\ud[89ab]..)\\ud[c-f]..|\\ud[89ab]..(?!\\ud[c-f])": r"\\ufffd",
    # Apache's `\v`.
    r'(\\["\\/bfnrtu])|\\': r"\1",
}
_CONTROLS = {code: f"\\u{code:04x}" for code in range(32)}
# A fraction keeps its digits.
_decode = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode


def decoded(line: str) -> dict[str, Any]:
    """Empty for a line that is no object."""
    if "\\x" in line:
        line = _without_hex(line)
    if (whole := _object(line)) is not None or not line.lstrip().startswith("{"):
        return whole or {}
    for pattern, replacement in _REPAIRS.items():
        line = re.sub(pattern, replacement, line, flags=re.ASCII)
    return _object(line.strip().translate(_CONTROLS)) or {}


def _object(line: str) -> dict[str, Any] | None:
    try:
        return _decode(line)
    except msgspec.DecodeError, RecursionError:
        return None


def _without_hex(line: str) -> str:
    r"""`\xNN` stands for a byte that is not UTF-8, or is nginx's default escape."""
    for old, new in (("\\\\", r"\u005C"), (r"\x22", r"\u0022"), (r"\x5C", r"\u005C")):
        line = line.replace(old, new)
    return clf.without_escapes(line).replace(r"\x", r"\\x")


class Objects:
    def __init__(self, objects: list[dict[str, Any]]) -> None:
        self._inside: dict[Key, list[dict[str, Any]]] = {(): objects}

    def texts(self, key: Key) -> Series:
        separator = "; " if key[-1].lower() == "cookie" else ", "
        texts = [
            value if value is None or type(value) is str else as_text(value, separator)
            for value in self._values(key)
        ]
        return Series(values=texts, dtype=TEXT)

    def _values(self, key: Key) -> list[Any]:
        above, name = key[:-1], key[-1]
        if above not in self._inside:
            self._inside[above] = [v if type(v) is dict else {} for v in self._values(above)]
        return [each.get(name) for each in self._inside[above]]


def as_text(value: Any, separator: str = ", ") -> str | None:
    """A header that was sent twice may be logged as a list."""
    if isinstance(value, list):
        return separator.join([str(each) for each in value if isinstance(each, str | int)])
    return str(value) if isinstance(value, str | int) else None
