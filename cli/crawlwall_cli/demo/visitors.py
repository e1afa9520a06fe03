"""The program that plays the simulator's people and crawlers on the demo site, for ever."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from http.client import HTTPException
from random import Random

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings, load_settings
from crawlwall_cli.demo.connection import connect, send
from crawlwall_cli.simulator.traffic import endless
from crawlwall_cli.simulator.visit import Request
from crawlwall_cli.simulator.visitors import KINDS

_TIMEOUT = 10.0
_RETRY_SECONDS = 1.0
_LATEST_SECONDS = 2.0
_REFUSALS = (403, 429)
_REMEMBERED = 10_000

log = logging.getLogger(__name__)


def on_time(requests: Iterable[Request]) -> Iterator[Request]:
    """Each when it is due, counting from the first.

    Late ones are dropped: caught up in a rush, people would look like crawlers.
    """
    offset = None
    for request in requests:
        if offset is None:
            offset = time.monotonic() - request.time_ms / 1000
        early = request.time_ms / 1000 + offset - time.monotonic()
        if early > 0:
            time.sleep(early)
        if early > -_LATEST_SECONDS:
            yield request


def play(settings: Settings, requests: Iterator[Request]) -> None:
    """Until the requests end. While the site is away, it waits and sends nothing."""
    refused: set[str] = set()
    problem = None
    while True:
        try:
            with closing(connect(settings, _TIMEOUT)) as connection:
                log.info("Visiting the demo site")
                problem = None
                for request in requests:
                    _note(request, send(connection, request), refused)
                return
        except (CrawlwallError, OSError, HTTPException) as error:
            if repr(error) != problem:
                log.info("Waiting: %s", str(error) or "the connection was closed")
            problem = repr(error)
            time.sleep(_RETRY_SECONDS)


def _note(request: Request, status: int, refused: set[str]) -> None:
    if status in _REFUSALS and request.client not in refused:
        if len(refused) >= _REMEMBERED:
            refused.clear()
        refused.add(request.client)
        log.info("%s (%s) was refused with %d", request.client, request.kind, status)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    settings = load_settings()
    # No seed: after a restart the crawlers are new, not those that are already refused.
    traffic = endless(settings.demo_rate, int(time.time()), KINDS.values(), Random())
    play(settings, on_time(traffic))


if __name__ == "__main__":
    main()
