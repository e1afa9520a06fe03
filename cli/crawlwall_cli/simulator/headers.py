"""The headers that go with a request, beyond those that every log has."""

import re
from functools import cache
from typing import NamedTuple

from crawlwall_cli.simulator import agents, site
from crawlwall_cli.simulator.visit import Request
from crawlwall_cli.simulator.visitors import KINDS

_IN_BROWSERS = frozenset(name for name, kind in KINDS.items() if kind.in_browser)
_PAGE = "text/html"
_DATA = "application/json"
_BY_ENDING = {
    "css": "text/css",
    "js": "application/javascript",
    "svg": "image/svg+xml",
    "woff2": "font/woff2",
    "png": "image/png",
    "ico": "image/x-icon",
    "jpg": "image/jpeg",
    "webp": "image/webp",
    "txt": "text/plain",
    "xml": "application/rss+xml",
    "ao": _DATA,
}


class _Fetch(NamedTuple):
    dest: str
    mode: str
    accept: str


_IMAGE = _Fetch("image", "no-cors", "image/avif,image/webp,image/svg+xml,image/*,*/*;q=0.8")
_FETCHES = {
    _PAGE: _Fetch("document", "navigate", "text/html,application/xhtml+xml,*/*;q=0.8"),
    _DATA: _Fetch("empty", "cors", "application/json, */*"),
    "text/css": _Fetch("style", "no-cors", "text/css,*/*;q=0.1"),
    "application/javascript": _Fetch("script", "no-cors", "*/*"),
    "font/woff2": _Fetch("font", "cors", "*/*"),
}


class Sender(NamedTuple):
    """All that the headers depend on. There are few of these, so what they send can be cached."""

    user_agent: str
    wants: str | None = None
    """The media type that a browser expects. None for a program, whatever agent it claims."""
    came_from: str = "none"


def media_type(request: Request) -> str:
    """What the site has at the request's path, or for a trap, what its victims expect."""
    path = request.target.partition("?")[0]
    if path.startswith(("/cover/", site.TRAP)):
        return "image/jpeg"
    if path.startswith(("/api/", "/git/")):
        return _DATA
    return _BY_ENDING.get(path.rpartition(".")[2], _PAGE)


def sender_of(request: Request, media: str) -> Sender:
    if request.kind not in _IN_BROWSERS:
        return Sender(request.user_agent)
    if not request.referer:
        withheld = "cross-site" if request.kind == "trap-victim" else "same-origin"
        return Sender(request.user_agent, media, "none" if media == _PAGE else withheld)
    own = request.referer.startswith(site.ORIGIN)
    return Sender(request.user_agent, media, "same-origin" if own else "cross-site")


@cache
def headers_of(sender: Sender) -> tuple[tuple[str, str], ...]:
    if sender.user_agent == agents.GOOGLEBOT:
        return ("accept", _FETCHES[_PAGE].accept), ("accept-encoding", "gzip, deflate, br")
    if sender.wants is None:
        return ("accept", "*/*"), ("accept-encoding", "gzip, deflate")
    fetch = _FETCHES.get(sender.wants, _IMAGE)
    return (
        ("accept", fetch.accept),
        ("accept-language", "zh-CN,zh;q=0.9,en;q=0.8"),
        ("accept-encoding", "gzip, deflate, br, zstd"),
        ("sec-fetch-dest", fetch.dest),
        ("sec-fetch-mode", fetch.mode),
        ("sec-fetch-site", sender.came_from),
        *((("sec-fetch-user", "?1"),) if sender.wants == _PAGE else ()),
        *_client_hints(sender.user_agent),
    )


def _client_hints(agent: str) -> tuple[tuple[str, str], ...]:
    """Only browsers built on Chromium send them."""
    chrome = re.search(r"Chrome/([0-9]+)", agent)
    if not chrome:
        return ()
    brand, version = "Microsoft Edge" if " Edg/" in agent else "Google Chrome", chrome[1]
    platform = next((name for name in ("Android", "Windows") if name in agent), "macOS")
    return (
        ("sec-ch-ua", f'"Not:A-Brand";v="99", "{brand}";v="{version}", "Chromium";v="{version}"'),
        ("sec-ch-ua-mobile", "?1" if platform == "Android" else "?0"),
        ("sec-ch-ua-platform", f'"{platform}"'),
    )
