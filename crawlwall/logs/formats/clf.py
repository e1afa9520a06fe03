"""What nginx's and Apache's text logs share: the time, the request line and the escapes."""

import re

from polars import Series

from crawlwall.logs.columns import amended, has, on_distinct, only, pieces

_REQUEST = r"(?s)^([A-Za-z_-]{1,32}) (.*?)(?: (HTTP/[0-9.]{1,5}))?$"
_ESCAPED_QUOTE = re.compile(rb"\\x(22|5[Cc])")
_ESCAPED = re.compile(rb"\\x(22|5[Cc]|[89A-Fa-f][0-9A-Fa-f])")
_IMPOSSIBLE = r":60(?:[^:]|$)|[+-](?:19|2[0-9]):?[0-9]{2}$|\+(?:19|2[0-9])$"
"""A leap second, or an offset that no place has."""

TIME_SHAPE = r"\d\d/[A-Za-z]{3}/\d{4}:\d\d:\d\d:\d\d(?:\.\d{1,9})? [+-]\d\d:?\d\d"


def local_time(text: Series) -> Series:
    """Read `10/Oct/2000:13:55:36 -0700`; null when it is no such time."""
    return on_distinct(text, lambda t: instants(shaped(t, TIME_SHAPE), "%d/%b/%Y:%H:%M:%S%.f %z"))


def shaped(text: Series, shape: str) -> Series:
    return only(text.str.contains(f"^(?-u:{shape})$"), text)


def instants(text: Series, notation: str) -> Series:
    possible = only(~text.str.contains(_IMPOSSIBLE), text)
    return possible.str.to_datetime(
        notation, time_unit="us", time_zone="UTC", strict=False, cache=False
    )


def request(line: Series) -> dict[str, Series]:
    """`method`, `target` and `protocol`, still escaped. All are null when it is not HTTP."""
    method, target, protocol, more = pieces(line, " ", 4)
    usual = (
        more.is_null()
        & method.is_in(("GET", "POST", "HEAD"))
        & protocol.is_in(("HTTP/1.1", "HTTP/2.0", "HTTP/1.0", "HTTP/3.0"))
    ).fill_null(False)
    words = {"method": method, "target": target, "protocol": protocol}
    if usual.all():
        return words
    others = only(~usual, line).str.extract_groups(_REQUEST).struct.unnest()
    return {
        name: word.zip_with(usual, other.str.strip_chars(" "))
        for (name, word), other in zip(words.items(), others.iter_columns(), strict=True)
    }


def respelt(line: str) -> str:
    r"""Apache's `\\` and `\"` as nginx writes them, so that every quote left is a delimiter."""
    return line.replace("\\\\", r"\x5C").replace('\\"', r"\x22")


def hex_escaped(line: Series) -> Series:
    return amended(line, has(line, "\\"), respelt)


def unescaped(text: Series) -> Series:
    return amended(text, has(text, "\\"), without_escapes)


def without_escapes(text: str) -> str:
    r"""Undo `\xNN` for quotes, backslashes and UTF-8. Other bytes are safer left spelled out."""
    fully = _ESCAPED.sub(_byte, text.encode()).decode(errors="replace")
    # nginx tells valid text in the same way when it computes a group's key.
    return _ESCAPED_QUOTE.sub(_byte, text.encode()).decode() if "\ufffd" in fully else fully


def _byte(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 16)])
