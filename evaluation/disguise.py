"""Turns a real log's self-declared crawlers into crawlers that hide."""

import re
from collections.abc import Sequence
from functools import cache
from random import Random

from crawlwall_cli.simulator.addresses import free_blocks
from evaluation.browsers import Agents, block_of
from evaluation.labels import Label, Labelled, Role
from evaluation.lines import Line, path_of

_CRAWLER = re.compile(r"[a-z._-]*(?:bot|spider|crawler|slurp)", re.IGNORECASE)
_NOT_CRAWLING = re.compile(
    r"uptime|monitor|pingdom|feed|favicon|twitterbot|slackbot|msiecrawler", re.IGNORECASE
)
_YEAR = 365 * 86_400
_COMMON_AGENTS = 12


@cache
def crawler_name(agent: str) -> str | None:
    match = _CRAWLER.search(agent)
    return match[0].lower() if match and not _NOT_CRAWLING.search(agent) else None


def disguised(lines: Sequence[Line], agents: Agents, random: Random) -> Labelled:
    """Each crawler's /16 blocks move to unused ones, so neighbours stay neighbours.

    Half of the crawlers take one agent for all their addresses, and the others one for each.
    Agents are renewed every year, as a log may cover many.
    """
    used = {block_of(line.client) for line in lines}
    spare = [block for block in free_blocks(range(1, 192)) if block not in used]
    random.shuffle(spare)
    moved = cache(lambda name, block: spare.pop())
    uniform = cache(lambda name: random.random() < 0.5)
    worn: dict[tuple[str, int], str] = {}
    result = Labelled([], {})
    for line in lines:
        name = crawler_name(line.agent)
        if name is None or line.client.count(".") != 3:
            result.lines.append(line)
        elif path_of(line.target) != "/robots.txt":
            block = block_of(line.client)
            client = moved(name, block) + line.client.removeprefix(block)
            wearer = name if uniform(name) else client, line.epoch // _YEAR
            if wearer not in worn:
                worn[wearer] = random.choice(agents.common(line.epoch, _COMMON_AGENTS))
            result.lines.append(line.sent_by(client, worn[wearer]))
            result.labels[client] = Label(Role.DISGUISED, "disguised", name)
    return result
