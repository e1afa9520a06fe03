"""Which addresses in a real log are people's browsers. A model wrote the rule.

It looks at no rate, count, timing or breadth, since those are what is being judged.
"""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from crawlwall_cli.simulator.addresses import free_blocks
from evaluation.labels import Labelled
from evaluation.lines import Line, is_page, path_of

_BROWSER = re.compile(r"(?:Mozilla/[45]\.0|Opera/).*(?:MSIE|Trident|Gecko|Presto|Opera)")
_PROGRAM = re.compile(
    r"bot\b|bot[/_-]|spider|crawl|slurp|https?:|www\.|@|preview|feed|monitor"
    r"|phantomjs|headless|qt/|page speed",
    re.IGNORECASE,
)
_NO_VISITOR_ASKS = re.compile(
    r"^/robots\.txt|xmlrpc\.php|wp-config|\.\./|/etc/passwd|%00|=https?:|phpmyadmin", re.IGNORECASE
)
_SEARCH_RESULTS = re.compile(
    r"https://(?:www\.google\.[a-z.]+|www\.bing\.com|duckduckgo\.com)/"
    r"|http://[a-z.]*(?:google|bing|yahoo|aol|ask)\.[a-z.]+/.*[?&][pq]="
)
_REFERER_SPAM = re.compile(r"https?://[^/]*(?:seo|semalt|buttons-for|keywords|videos-for|best-)")
_NEAREST = 300


def real_browsers(lines: Sequence[Line]) -> dict[str, Line]:
    """The first request of each."""
    return {client: sent[0] for client, sent in _claimants(lines).items() if _browsed(sent)}


def possible_browsers(labelled: Labelled) -> set[str]:
    """Unlabelled for want of a sign only: hidden crawlers, and people with everything cached."""
    return set(_claimants(line for line in labelled.lines if line.client not in labelled.labels))


def _claimants(lines: Iterable[Line]) -> dict[str, list[Line]]:
    by_client = defaultdict(list)
    for line in lines:
        by_client[line.client].append(line)
    # Search engines render pages too, and an address that is never decided on would flatter us.
    free = set(free_blocks(range(1, 224)))
    return {
        client: sent
        for client, sent in by_client.items()
        if block_of(client) in free and _could_be_a_browser(sent)
    }


def block_of(client: str) -> str:
    return client.rsplit(".", 2)[0]


def _could_be_a_browser(sent: list[Line]) -> bool:
    pages = [line for line in sent if is_page(line.target)]
    # Browsers' own helpers, which fetch an icon or a preview, go by other names.
    if not pages or any(_PROGRAM.search(line.agent) for line in sent):
        return False
    if not all(_BROWSER.match(page.agent) for page in pages):
        return False
    if any(_NO_VISITOR_ASKS.search(line.target) for line in sent):
        return False
    return not any(_REFERER_SPAM.match(page.referer) for page in pages)


def _browsed(sent: list[Line]) -> bool:
    pages = (line for line in sent if is_page(line.target))
    opened = {page.target for page in pages if page.method == "GET" and page.status < 400}
    return any(
        line.target in opened and _SEARCH_RESULTS.match(line.referer)
        if is_page(line.target)
        else target_of(line.referer) in opened and path_of(line.target) != "/favicon.ico"
        for line in sent
    )


def target_of(url: str) -> str | None:
    parts = url.split("/", 3)
    return f"/{parts[3]}" if len(parts) == 4 else None


class Agents:
    """The user agents of a log's real browsers."""

    def __init__(self, browsers: dict[str, Line]) -> None:
        self._firsts = sorted(browsers.values())

    def common(self, epoch: int, count: int) -> list[str]:
        """The commonest among the browsers that came nearest to that time."""
        middle = bisect(self._firsts, epoch, key=lambda line: line.epoch)
        around = self._firsts[max(0, middle - _NEAREST) : middle + _NEAREST]
        year = [line for line in around if abs(line.epoch - epoch) < 183 * 86_400] or around
        return [agent for agent, _ in Counter(line.agent for line in year).most_common(count)]
