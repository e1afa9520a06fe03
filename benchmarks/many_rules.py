"""A rule set as it might look after years of additions.

Many of the rules match the simulated site. The filters and ranges take away only a few percent of
its requests, so that the rest of the scan has as much to do as before.
"""

from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Network
from itertools import product
from random import Random
from typing import Any

from crawlwall_cli.simulator.site import SECTIONS

_WORDS = (
    *("health", "status", "metrics", "internal", "preview", "static", "assets", "media", "feeds"),
    *("sitemap", "tracking", "pixel", "widget", "embed", "captcha", "banner", "promo", "survey"),
    *("chat", "partner", "legacy", "print", "export", "download", "upload"),
)
_EXTENSIONS = (
    *("bmp", "tiff", "psd", "eps", "flv", "wmv", "mov", "ogg", "wav", "flac", "swf", "cur", "eot"),
    *("otf", "less", "scss", "apk", "dmg", "exe", "msi", "rar", "tgz", "ics", "vcf", "txt"),
)
_AIRPORTS = ("CAN", "PEK", "SHA", "SZX", "CTU", "CKG", "HGH", "XIY", "NRT", "SIN", "LHR", "JFK")


def enlarged(rules: dict[str, Any], ranges: int = 300_000) -> dict[str, Any]:
    filters = [
        {"name": f"more-{number}", "field": field, "pattern": pattern}
        for number, (field, pattern) in enumerate(_filters())
    ]
    tags = [
        {"name": f"more-{n}", "group": group, "value": value, "field": field, "pattern": pattern}
        for n, (group, value, field, pattern) in enumerate(_tags())
    ]
    listed = _ranges(ranges)
    exemptions = [
        {"name": f"partner-{n}", "reason": "A partner's networks", "ranges": listed[n::30]}
        for n in range(30)
    ]
    more = {"filters": filters, "tags": tags, "exemptions": exemptions}
    return rules | {section: rules.get(section, []) + added for section, added in more.items()}


def _filters() -> Iterator[tuple[str, str]]:
    """250 fields and patterns."""
    for number, (word, extension) in enumerate(zip(_WORDS, _EXTENSIONS, strict=True)):
        yield "path", f"/{word}/.*"
        yield "path", rf".*\.{extension}"
        yield "target", f".*{word}_id=.*"
        yield "path", rf"/api/v\d+/{word}/\d+"
        yield "request", f"(HEAD|OPTIONS) /{word}.*"
        yield "user_agent", f"(?i).*{word}-?(agent|checker).*"
        yield "path", rf"/cover/{number + 10}\d?"
        yield "path", rf"/i/{number + 10}\d*b\.webp"
        yield "path", rf"/api/price/{number + 10}\d{{1,2}}"
        yield "target", rf"/{SECTIONS[number % 3]}\?p={number + 15}"


def _tags() -> Iterator[tuple[str, str, str, str]]:
    """250 groups, values, fields and patterns."""
    for section, digit in product(SECTIONS, range(1, 10)):
        yield "shelf", f"{section}-{digit}", "path", rf"/{section}/{digit}\d{{2,3}}"
        yield "from", f"{section}-{digit}", "referer", rf"https://air\.example/{section}/{digit}.*"
    for airport in _AIRPORTS:
        yield "origin", airport, "referer", f".*[?&]c1={airport}&.*"
        yield "destination", airport, "target", f".*c2={airport}.*"
    for month in range(1, 13):
        yield "month", f"m{month}", "target", rf"/select\.html\?.*d1=\d{{4}}-{month:02}-\d\d.*"
    for browser, release in product(("Chrome", "Firefox", "Edg"), range(130, 150)):
        yield "browser", f"{browser}-{release}", "user_agent", rf".*{browser}/{release}\..*"
    for word, extension in zip(_WORDS, _EXTENSIONS, strict=True):
        yield "campaign", word, "target", f".*utm_campaign={word}.*"
        yield "area", word, "path", f"/(en|zh|ja)/{word}(/.*)?"
        yield "source", word, "referer", rf"https?://(www\.)?{word}\.example/.*"
        yield "file", extension, "path", rf"/files/[a-z0-9-]+\.{extension}"


def _ranges(count: int) -> list[str]:
    """Distinct ranges, a quarter of them IPv6."""
    random = Random(0)
    ranges: dict[str, None] = {}
    while len(ranges) < count:
        network: IPv4Network | IPv6Network
        if random.random() < 0.75:
            length = random.choice((22, 23, 24, 24, 24, 24, 25, 26, 27, 28, 29, 30, 32, 32, 32, 32))
            network = IPv4Network((random.randrange(1 << 24, 224 << 24), length), strict=False)
        else:
            length = random.choice((29, 32, 36, 40, 44, 48, 48, 48, 56, 64, 64, 128))
            address = random.randrange(0x2001 << 112, 0x2C10 << 112)
            network = IPv6Network((address, length), strict=False)
        ranges[str(network)] = None
    return list(ranges)
