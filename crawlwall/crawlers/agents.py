"""Finding the word that names a crawler in a user agent, and never in a browser's.

The list has everyday words such as `Butterfly`, `Viber` and `Fluid`, which phones and apps put in
their browsers' agents. So an agent that is dressed as a browser, and gives no way to reach its
operator, is named only by a word that no browser would carry.
"""

import re
from collections import defaultdict
from functools import cache

from crawlwall.model.crawler_list import by_word

LONGEST_READ = 400

# How browsers begin, with the phone's model. No word in that is a crawler's name.
_BROWSER = re.compile(
    r"Mozilla/5\.0 \((?:Windows NT|Macintosh|Linux|iPhone|X11|iPad|Android)[^)+@]*+\) "
    r"(?:AppleWebKit/[0-9.]++ \(KHTML, like Gecko\)|Gecko/[0-9.]++)"
    r"(?: (?:Chrome|Safari|Mobile|Version|Firefox|Edg|CriOS|OPR|SamsungBrowser)"
    r"(?:/[0-9A-Z.]++|(?= ))){1,6}+"
)
_DRESSES = ("Mozilla", "Opera", "Dalvik", "UCWEB")
_DECLARES = re.compile(r"http|www\.|compatible;(?! ?(?:MSIE|Konqueror))")
_WORD_START = re.compile("(?s)(?<![A-Za-z0-9])(?=([A-Za-z0-9].))")
_UNMISTAKABLE = re.compile(
    r"(?i:.*(?:bot|spider|crawl|scan|monitor|scrap|fetch[^/]|preview|synthetic).*)"
    r"|Google[- ].*|.*-Google|GoogleOther|GoogleImageProxy|HeadlessChrome|PhantomJS|Playwright"
    r"|Puppeteer|Selenium|Chrome-Lighthouse|GTmetrix|PTST/|[pP]ingdom|AppInsights|DareBoost"
    r"|StatusCake|Site24x7|ThousandEyes|Nikto|OpenVAS|acunetix|zgrab|HTTrack|Manus-User"
    r"|facebookexternalhit|ips-agent|Nutch|Siteimprove\.com|Ghost Inspector|newsai/"
)


def naming_word(whole: str) -> str | None:
    """A key of `by_word`. Of several: the first, and then the longest."""
    agent = whole[:LONGEST_READ]
    dressed = agent.startswith(_DRESSES) or "Android" in agent or "CFNetwork" in agent
    words = _by_start(dressed and not _DECLARES.search(agent))
    rest = agent[usual.end() :] if (usual := _BROWSER.match(agent)) else agent
    for start in _WORD_START.finditer(rest):
        for word in words.get(start[1], ()):
            if rest.startswith(word, start.start()):
                return word
    return None


@cache
def _by_start(only_unmistakable: bool) -> dict[str, list[str]]:
    words = defaultdict(list)
    for word in sorted(by_word(), key=len, reverse=True):
        if not only_unmistakable or _UNMISTAKABLE.fullmatch(word):
            words[word[:2]].append(word)
    return dict(words)
