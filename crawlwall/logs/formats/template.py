"""One regular expression for a log format, such that no visitor can move a field.

Servers escape quotes and tabs, so those two divide a line into segments beyond doubt. What the
server itself writes has a shape. A segment with one free value, which a visitor may fill, can then
be read in one way only. With several, a *fence* of the format's own text stands between each two,
and a line in which a free value holds a fence is not read at all.

Every repetition is possessive, or lazy inside an atomic group, so matching takes linear time.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from crawlwall.logs.formats import clf, times
from crawlwall.logs.formats.directives import Token, Variable
from crawlwall.model.errors import UsageError

_NUMBER = r"\d{1,20}+(?:\.\d{1,9}+)?+"
_FIXED = {
    "time_local": clf.TIME_SHAPE,
    "time_iso8601": times.ISO_SHAPE,
    "msec": r"\d{9,19}+(?:\.\d{3,9}+)?+",
    "status": r"\d{1,3}+",
    "%Y": r"\d{4}",
    **dict.fromkeys(("%m", "%d", "%H", "%M", "%S"), r"\d\d"),
    **dict.fromkeys(("%a", "%b"), "[A-Za-z]{3}"),
    "%f": r"\d{3}(?:\d{3})?+",
    "%z": r"[+-]\d{4}",
    "%Z": r"[\w+-]{1,6}+",
}
_NUMBERS = re.compile(
    r"(?:body_)?bytes_sent|request_(?:time|length)|\w+_port|connections?(?:_\w+)?|pid|gzip_ratio"
)
_LISTS = re.compile(r"upstream_(?:addr|status|bytes_\w+|response_length|[a-z]+_time)")
_ADDRESSES = re.compile(r"(?:realip_)?remote_addr|proxy_protocol_addr|server_addr")
_IN_ADDRESS = r"[\w.:-]+"
_WORDS = re.compile(
    r"scheme|https|pipe|hostname|server_name|request_id|ssl_(?:protocol|cipher)|"
    r"upstream_cache_status|request_completion|nginx_version"
)
_URL = "https://a-b.example/c_d?e=f&g=h"
_TYPICAL = {
    "request": "GET /a-b_c.d?e=f&g=h HTTP/1.1",
    "http_user_agent": "Mozilla/5.0 (X11; Linux x86_64; rv:1.0) (KHTML, like Gecko)",
    "http_cookie": "a=b; c=d",
    "http_accept_language": "en-GB,en;q=0.9",
    **dict.fromkeys(("http_x_forwarded_for", "proxy_add_x_forwarded_for"), "192.0.2.1, ::1"),
    **dict.fromkeys(("http_referer", "request_uri", "uri_and_args"), _URL),
}


ABSENT = ("", "-")


class Fence(NamedTuple):
    """Text that a value must not hold, nor complete together with what stands beside it."""

    place: int
    text: str
    left: str
    right: str

    def is_crossed_by(self, value: str) -> bool:
        return value not in ABSENT and self.text in self.left + value + self.right


@dataclass(frozen=True)
class Template:
    pattern: str
    """Has a group for each variable, and must match a whole line."""
    names: tuple[str, ...]
    fences: tuple[Fence, ...]

    def is_shifted(self, values: Sequence[str]) -> bool:
        return any(fence.is_crossed_by(values[fence.place]) for fence in self.fences)


def compile_template(tokens: tuple[Token, ...]) -> Template:
    walls = "".join(sorted({c for t in tokens if isinstance(t, str) for c in t if c in '"\t'}))
    # Lines are matched with their escapes respelt.
    pieces: list[Token] = []
    for token in tokens:
        if isinstance(token, str):
            pieces += filter(None, re.split(r'(["\t])', token.replace("\\\\", r"\x5C")))
        else:
            pieces.append(token)
    segments: list[list[Token]] = [[]]
    for piece in pieces:
        segments[-1].append(piece)
        if piece in ('"', "\t"):
            segments.append([])
    pattern = ""
    names: list[str] = []
    fences: list[Fence] = []
    for segment in segments:
        shapes = [_shape(segment, at, walls) for at in range(len(segment))]
        free = [at for at, shape in enumerate(shapes) if shape is None]
        between = _fences(segment, free)
        _check_addresses(segment, free)
        for at, token in enumerate(segment):
            if isinstance(token, Variable):
                fences += [_beside(segment, at, len(names), text) for text in between if at in free]
                names.append(token.name)
        pattern += _segment_pattern(segment, shapes, walls, is_last=segment is segments[-1])
    return Template(pattern, tuple(names), tuple(fences))


def _shape(segment: list[Token], at: int, walls: str) -> str | None:
    """The pattern of a piece, or None for a free value."""
    token = segment[at]
    if isinstance(token, str):
        return re.escape(token)
    name, following = token.name, segment[at + 1] if at + 1 < len(segment) else " "
    if name in _FIXED:
        return _FIXED[name]
    if isinstance(following, Variable):
        if name in ("host", "server_name") and following.name in ("request_uri", "uri_and_args"):
            return f"[^/{walls}]{{0,300}}+" if name == "server_name" else f"[^ /{walls}]*+"
        raise _ambiguous(token, following, "nothing stands between them")
    # A word holds none of the format's own marks, so that no neighbour can reach into it.
    marks = re.sub(_IN_ADDRESS, "", "".join(each for each in segment if isinstance(each, str)))
    word = f"[^{re.escape(''.join(sorted({' ', *walls, *marks, following[0]})))}]{{0,300}}+"
    if _NUMBERS.fullmatch(name):
        is_certain = name in ("request_time", "request_length", "connection")
        return _NUMBER if is_certain else f"(?:{_NUMBER}|-)?+"
    if _LISTS.fullmatch(name):
        item = word.replace("[^", "[^,")
        return f"{item}(?:(?:, | : ){item}){{0,50}}+"
    if _ADDRESSES.fullmatch(name) and following[0] == ":":
        return r"[\d.]{7,15}+|[\dA-Fa-f:.]{2,45}|unix:"
    if _ADDRESSES.fullmatch(name):
        return rf"(?=[\w:]){word}" if name.endswith("remote_addr") else word
    if _WORDS.fullmatch(name):
        return word
    # A visitor chooses these, but servers refuse a space in them.
    if name in ("host", "request_method") and following[0] in f" {walls}":
        before = segment[at - 1] if at else " "
        return f"[^ {walls}]*+" if isinstance(before, str) and before[-1] == " " else None
    return None


def _fences(segment: list[Token], free: list[int]) -> list[str]:
    fences = []
    loose = [token for at in free if isinstance(token := segment[at], Variable)]
    for (start, end), (left, right) in zip(pairwise(free), pairwise(loose), strict=True):
        texts = [piece for piece in segment[start:end] if isinstance(piece, str)]
        fence = max(texts, key=len)
        for variable in loose:
            if fence in _TYPICAL.get(variable.name, ""):
                cause = f"only {fence!r} stands between them, and {variable.spelt} often holds it"
                raise _ambiguous(left, right, cause)
        fences.append(fence)
    return list(dict.fromkeys(fences))


def _beside(segment: list[Token], at: int, place: int, text: str) -> Fence:
    left, _, right = (
        each if isinstance(each, str) else "" for each in ["", *segment, ""][at : at + 3]
    )
    reach = len(text) - 1
    return Fence(place, text, left[-reach:] if reach else "", right[:reach])


def _check_addresses(segment: list[Token], free: list[int]) -> None:
    """In `$http_host:$remote_addr`, a visitor could write the first groups of an IPv6 address."""
    for at in range(len(segment) - 2):
        match segment[at : at + 3]:
            case [Variable() as left, str(text), Variable() as right]:
                other = right if at in free else left if at + 2 in free else None
                if other and _ADDRESSES.fullmatch(other.name) and re.fullmatch(_IN_ADDRESS, text):
                    raise _ambiguous(left, right, f"an address may hold {text!r}")


def _segment_pattern(
    segment: list[Token], shapes: list[str | None], walls: str, is_last: bool
) -> str:
    pattern = "(?>"
    for at, (token, shape) in enumerate(zip(segment, shapes, strict=True)):
        if shape is not None:
            pattern += f"({shape})" if isinstance(token, Variable) else shape
            continue
        to_the_wall = segment[at + 1 :] in ([], ['"'], ["\t"])
        value = rf"[^\n{walls}]*{'+' if to_the_wall else '?'}"
        # Apache writes an empty user name as two quotes.
        is_user = isinstance(token, Variable) and token.name == "remote_user"
        pattern += f')(?>({value}|"")' if is_user else f")(?>({value})"
    return pattern + (r" *+(?![\s\S]))" if is_last else ")")


def _ambiguous(left: Variable, right: Variable, cause: str) -> UsageError:
    return UsageError(
        f"--log-format: {left.spelt} and {right.spelt} cannot be told apart: {cause}. "
        "Log each of them in double quotes"
    )
