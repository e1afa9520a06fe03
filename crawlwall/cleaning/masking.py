"""Personal data becomes a keyed hash: equal values stay equal, and none can be guessed back."""

import hmac
import re
from collections.abc import Sequence
from functools import cache, partial
from urllib.parse import unquote

import regex
from polars import Series

from crawlwall.cleaning import personal_data
from crawlwall.logs.columns import amended, on_distinct

_TOKEN_LETTERS = 16
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_SPACED = re.compile(personal_data.SPACED_MOBILE)
_CASELESS = re.compile(f"{personal_data.EMAIL}|{personal_data.ID_NUMBER}", re.ASCII)
_UNRESERVED = re.compile(f"%({personal_data.UNRESERVED})")
_TWICE_ENCODED = re.compile("%25(?=40|20|2[Bb])")


def token(value: str, key: bytes) -> str:
    """64 bits of HMAC-SHA256, in letters so that a token never looks like a number to mask."""
    if _SPACED.fullmatch(value):
        value = re.sub("[ +-]", "", value)
    elif _CASELESS.fullmatch(value):
        value = value.lower()
    digest = hmac.digest(key, value.encode(), "sha256").hex()[:_TOKEN_LETTERS]
    return f"~{digest.translate(_AS_LETTERS)}~"


def masked(texts: Series, key: bytes, cookies: Sequence[str] | None = ()) -> Series:
    """Text without personal data comes back untouched.

    The values of these `cookies` are secrets too. With None, only contacts are looked for.
    """
    names = None if cookies is None else tuple(cookies)

    def each(distinct: Series) -> Series:
        suspect = distinct.str.contains(personal_data.screen(names))
        return amended(distinct, suspect, partial(masked_text, key=key, cookies=names))

    return on_distinct(texts, each) if texts.count() else texts


def masked_text(text: str, key: bytes, cookies: tuple[str, ...] | None = ()) -> str:
    def hidden(found: regex.Match[str]) -> str:
        value = found[found.lastindex or 0]
        return found[0].removesuffix(value) + token(_decoded(value), key)

    plain = _UNRESERVED.sub(lambda escape: chr(int(escape[1], 16)), text)
    without, count = _finder(cookies).subn(hidden, plain)
    return without if count else text


@cache
def _finder(cookies: tuple[str, ...] | None) -> regex.Pattern[str]:
    return regex.compile(personal_data.finder(cookies), regex.ASCII)


def _decoded(value: str) -> str:
    """One spelling, so that a value hashes alike in a URL, a form and a cookie."""
    once = _TWICE_ENCODED.sub("%", value).replace("\\u0040", "@")
    return unquote(once if "@" in once or "%40" in once else once.replace("+", " "))
