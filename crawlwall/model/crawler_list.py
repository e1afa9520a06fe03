"""The declared crawlers: the list in the package crawler-user-agents, with names and operators.

None of the list's patterns is ever run on a visitor's text. Each becomes the plain words it stands
for, so a new release of the list cannot bring one that backtracks.
"""

import re
from collections.abc import Mapping
from enum import StrEnum, auto
from functools import cache
from typing import Any, NamedTuple


class Category(StrEnum):
    SEARCH = auto()
    AI = auto()
    SEO = auto()
    MONITOR = auto()
    FEED = auto()
    PREVIEW = auto()
    SERVICE = auto()
    ADS = auto()
    ARCHIVE = auto()
    RESEARCH = auto()
    SCANNER = auto()
    SCRIPT = auto()
    AUTOMATION = auto()
    OTHER = auto()
    """Tagged with something that this Crawlwall does not know."""


class Crawler(NamedTuple):
    name: str
    operator: str | None
    """The domain on which it is documented."""
    category: Category

    @property
    def verifiable(self) -> bool:
        """Its operator promises that it comes only from the published ranges."""
        return bool(_VERIFIABLE.fullmatch(self.name))


# Of several tags, the first here counts.
_TAGS = {
    "ai-crawler": Category.AI,
    "advertising": Category.ADS,
    "search-engine": Category.SEARCH,
    "seo": Category.SEO,
    "monitoring": Category.MONITOR,
    "feed-reader": Category.FEED,
    "social-preview": Category.PREVIEW,
    "archiver": Category.ARCHIVE,
    "academic": Category.RESEARCH,
    "scanner": Category.SCANNER,
    "http-library": Category.SCRIPT,
    "browser-automation": Category.AUTOMATION,
}
# The list files these under SEO and scanners, where a block would stop a shop's payments and its
# certificate's renewal.
_SERVICES = re.compile(
    r".*(?:[Ww]ebhook|-Hook).*|Stripe|PayPal|GoPay|Mollie.*|Trustly|WJHRO|ChargeBeeBot|Snipcart"
    r"|SendGrid.*|SparkPost|Klaviyo|Zapier|IFTTT|Integromat|Make|SFDC-Callout|Jumio|WordPress"
    r"|MainWP|ManageWP|VaultPress|AkismetBot|Let-s-Encrypt|DigiCert-DCV|Google-Trust-Services"
    r"|Cloudflare-Custom-Hostname-Verification|Chrome-Privacy-Preserving-Prefetch-Proxy"
    r"|Amazon-CloudFront|AppSiteAssociation|GoogleAssociationService|imgproxy"
)
_VERIFIABLE = re.compile(
    r"Googlebot(?:-Mobile|-Image|-News|-Video)?|GoogleOther|Storebot-Google|Google-InspectionTool"
    r"|Google-CloudVertexBot|AdsBot-Google.*|Mediapartners-Google|APIs-Google|bingbot|Applebot"
)
_RENAMED = {
    "yandex.com-bots": "YandexBot",
    "pinterest.com-bot": "Pinterestbot",
    "SEMrushBot": "SemrushBot",
}
_TOOLS = ("HeadlessChrome", "PhantomJS", "Playwright", "Puppeteer", "Selenium", "Nutch", "heritrix")
"""Anyone runs these, as they do scripts, so they have no operator."""
_OPERATORS = {
    "Google": "google.com",
    "Baidu": "baidu.com",
    "Yandex": "yandex.com",
    "Bytespider": "bytedance.com",
}
"""For names that hold these words, where the list gives no address or a stranger's."""
# Where the list found a crawler described, which says nothing of who runs it.
_DIRECTORIES = frozenset(
    (
        *("datadome.co", "knownagents.com", "udger.com", "useragents.io", "useragentstring.com"),
        *("github.com", "github.io", "bitbucket.org", "sourceforge.net", "wixsite.com"),
        *("stackexchange.com", "stackoverflow.com", "wikipedia.org", "phpbb.com", "example.com"),
        *("blogspot.com", "blogspot.co.uk", "goo.gl", "bit.ly"),
    )
)
_DOMAIN = re.compile(
    r"https?://(?:[\w-]+\.)*?([\w-]+\.(?:(?:com?|org?|net?|ac|edu|gov?)\.[a-z]{2}|[a-z]+))(?![\w.-])"
)


@cache
def by_word() -> Mapping[str, Crawler]:
    """By the text in a user agent that shows it. One crawler may have several spellings."""
    from crawleruseragents import CRAWLER_USER_AGENTS_DATA

    named: dict[str, Crawler] = {}
    found = {}
    for entry in CRAWLER_USER_AGENTS_DATA:
        for word in _words(entry):
            if name := _name(word):
                found[word] = named.setdefault(name.lower(), _crawler(name, entry))
    return found


@cache
def by_name() -> Mapping[str, Crawler]:
    """By name in lower case."""
    return {crawler.name.lower(): crawler for crawler in by_word().values()}


def _words(entry: Mapping[str, Any]) -> list[str]:
    pattern = entry["pattern"]
    if re.fullmatch(r"(?:[^\\\[\]()|^$*+?{}]|\\\W)+", pattern):
        words = [re.sub(r"\\(.)", r"\1", pattern)]
    else:
        words = [m.group() for agent in entry["instances"] if (m := re.search(pattern, agent))]
    return sorted({word.lstrip(" ;") for word in words})


def _name(word: str) -> str:
    bare = re.split(r"/\d|;| \(", word.removeprefix("https://"))[0]
    name = re.sub(r"[^A-Za-z0-9_.]+", "-", bare).strip("-.")[:100]
    return _RENAMED.get(name, name)


def _crawler(name: str, entry: Mapping[str, Any]) -> Crawler:
    tagged = (category for tag, category in _TAGS.items() if tag in entry.get("tags", ()))
    category = Category.SERVICE if _SERVICES.fullmatch(name) else next(tagged, Category.OTHER)
    if category is Category.SCRIPT or name in _TOOLS:
        return Crawler(name, None, category)
    domains = [domain for word, domain in _OPERATORS.items() if word in name]
    domains += _DOMAIN.findall(" ".join([entry.get("url") or "", *entry["instances"]]).lower())
    return Crawler(name, next((d for d in domains if d not in _DIRECTORIES), None), category)
