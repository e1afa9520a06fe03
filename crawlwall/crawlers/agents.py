"""Finding the word that names a crawler in a user agent, and never in a browser's.

The list has everyday words such as `Butterfly`, `Viber` and `Fluid`, which phones and apps put in
their browsers' agents. So an agent that is dressed as a browser, and gives no way to reach its
operator, is named only by a word that no browser would carry.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from operator import methodcaller

from pyspark.sql import Column
from pyspark.sql import functions as F

from crawlwall.logs.trie import alternatives
from crawlwall.model.crawler_list import by_word

LONGEST_READ = 400

# Most requests end here, after one pass without backtracking.
_PLAIN_BROWSER = (
    r"^Mozilla/5\.0 \((?:Windows NT|Macintosh|Linux|iPhone|X11|iPad|Android)[^)]*+\) "
    r"(?:AppleWebKit/[0-9.]++ \(KHTML, like Gecko\)|Gecko/[0-9.]++)"
    r"(?: (?:Chrome|Safari|Mobile|Version|Firefox|Edg|CriOS|OPR|SamsungBrowser)"
    r"(?:/[0-9A-Z.]++)?+){1,6}+\z"
)
_DRESSED = r"^(?:Mozilla|Opera|Dalvik|UCWEB)|Android|CFNetwork"
_DECLARES = r"compatible;(?! ?(?:MSIE|Konqueror))|http|www\."
_UNMISTAKABLE = re.compile(
    r"(?i:.*(?:bot|spider|crawl|scan|monitor|scrap|fetch[^/]|preview|synthetic).*)"
    r"|Google[- ].*|.*-Google|GoogleOther|GoogleImageProxy|HeadlessChrome|PhantomJS|Playwright"
    r"|Puppeteer|Selenium|Chrome-Lighthouse|GTmetrix|PTST/|[pP]ingdom|AppInsights|DareBoost"
    r"|StatusCake|Site24x7|ThousandEyes|Nikto|OpenVAS|acunetix|zgrab|HTTrack|Manus-User"
    r"|facebookexternalhit|ips-agent|Nutch|Siteimprove\.com|Ghost Inspector|newsai/"
)


def naming_word(agent: Column) -> Column:
    """A key of `by_word`, else null or empty. Of several: the first, and then the longest."""
    agent = F.substring(agent, 1, LONGEST_READ)
    any_word, unmistakable = _patterns()
    return (
        F.when(agent.rlike(_PLAIN_BROWSER), None)
        .when(agent.rlike(_DECLARES) | ~agent.rlike(_DRESSED), F.regexp_extract(agent, any_word, 0))
        .otherwise(F.regexp_extract(agent, unmistakable, 0))
    )


@cache
def _patterns() -> tuple[str, str]:
    return _any_of(by_word()), _any_of(filter(_UNMISTAKABLE.fullmatch, by_word()))


def _any_of(words: Iterable[str]) -> str:
    """Each must start a word, which also spares most places in an agent the search."""
    ordered, spelled = sorted(words), []
    for place, word in enumerate(ordered, 1):
        longer = takewhile(methodcaller("startswith", word), ordered[place:])
        unless = [f"(?!{re.escape(other.removeprefix(word))})" for other in longer]
        spelled.append([*map(re.escape, word), *unless])
    return r"(?<![A-Za-z0-9])" + alternatives(spelled)
