"""Finding the word that names a crawler in a user agent, and never in a browser's.

The list has everyday words such as `Butterfly`, `Viber` and `Fluid`, which phones and apps put in
their browsers' agents. So an agent that is dressed as a browser, and gives no way to reach its
operator, is named only by a word that no browser would carry.
"""

import re
from collections.abc import Iterable
from functools import cache, reduce
from itertools import takewhile
from operator import methodcaller, or_

from pyspark.sql import Column
from pyspark.sql import functions as F

from crawlwall.logs.trie import alternatives
from crawlwall.model.crawler_list import by_word

LONGEST_READ = 400

# How browsers begin, with the phone's model. It is passed over, since a search costs about 0.4 µs
# for each word.
_BROWSER = (
    r"Mozilla/5\.0 \((?:Windows NT|Macintosh|Linux|iPhone|X11|iPad|Android)[^)+@]*+\) "
    r"(?:AppleWebKit/[0-9.]++ \(KHTML, like Gecko\)|Gecko/[0-9.]++)"
    r"(?: (?:Chrome|Safari|Mobile|Version|Firefox|Edg|CriOS|OPR|SamsungBrowser)"
    r"(?:/[0-9A-Z.]++|(?= ))){1,6}+"
)
_DRESSES = ("Mozilla", "Opera", "Dalvik", "UCWEB")
_FIRST_LETTERS = ("0-9", "A-C", "D-I", "J-O", "P-S", "T-Z", "a-d", "e-n", "o-z")
_UNMISTAKABLE = re.compile(
    r"(?i:.*(?:bot|spider|crawl|scan|monitor|scrap|fetch[^/]|preview|synthetic).*)"
    r"|Google[- ].*|.*-Google|GoogleOther|GoogleImageProxy|HeadlessChrome|PhantomJS|Playwright"
    r"|Puppeteer|Selenium|Chrome-Lighthouse|GTmetrix|PTST/|[pP]ingdom|AppInsights|DareBoost"
    r"|StatusCake|Site24x7|ThousandEyes|Nikto|OpenVAS|acunetix|zgrab|HTTrack|Manus-User"
    r"|facebookexternalhit|ips-agent|Nutch|Siteimprove\.com|Ghost Inspector|newsai/"
)


def naming_word(whole: Column) -> Column:
    """A key of `by_word`, else null or empty. Of several: the first, and then the longest."""
    agent = F.substring(whole, 1, LONGEST_READ)
    dressed = reduce(or_, map(agent.startswith, _DRESSES))
    dressed |= agent.contains("Android") | agent.contains("CFNetwork")
    declares = agent.contains("http") | agent.contains("www.")
    declares |= agent.contains("compatible;") & ~agent.rlike("compatible; ?(?:MSIE|Konqueror)")
    any_word, unmistakable = _patterns()
    return (
        F.when(whole.rlike(rf"^{_BROWSER}\z"), None)
        .when(declares | ~dressed, F.regexp_extract(agent, any_word, 1))
        .otherwise(F.regexp_extract(agent, unmistakable, 1))
    )


@cache
def _patterns() -> tuple[str, str]:
    return _any_of(by_word()), _any_of(filter(_UNMISTAKABLE.fullmatch, by_word()))


def _any_of(words: Iterable[str]) -> str:
    """Tried once at the start of each word of an agent, so the work is linear in its length."""
    ordered = sorted(words)
    spelled = {}
    for place, word in enumerate(ordered, 1):
        longer = takewhile(methodcaller("startswith", word), ordered[place:])
        unless = [f"(?!{re.escape(other.removeprefix(word))})" for other in longer]
        spelled[word] = [*map(re.escape, word), *unless]
    # Java tries branches in turn, and sixty first letters would be most of the work.
    branches = (
        f"(?=[{span}])" + alternatives(s for w, s in spelled.items() if span[0] <= w[0] <= span[2])
        for span in _FIRST_LETTERS
    )
    return rf"^(?:{_BROWSER})?+(?:[A-Za-z0-9]*+[^A-Za-z0-9]++)*?({'|'.join(branches)})"
