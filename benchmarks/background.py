"""People's traffic on the demo site, as the load under which something else is timed."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, groupby
from random import Random
from socket import SHUT_RDWR, socket
from threading import Event

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings
from crawlwall_cli.demo.connection import connect, headers_for
from crawlwall_cli.simulator.traffic import endless
from crawlwall_cli.simulator.visit import Request
from crawlwall_cli.simulator.visitors import people

_TICK_MS = 20
"""A tick's requests go out in one write, and nothing waits for their answers."""
_TIMEOUT = 30.0
_STATUS = re.compile(rb"HTTP/1\.1 ([0-9]{3})")
_STATUS_LENGTH = len("HTTP/1.1 200")


@dataclass
class Load:
    """Final once the traffic has stopped."""

    sent: int = 0
    seconds: float = 0.0
    statuses: Counter[int] = field(default_factory=Counter)

    @property
    def rate(self) -> float:
        """Answers a second."""
        return self.statuses.total() / self.seconds

    @property
    def refused(self) -> int:
        return self.statuses[403] + self.statuses[429]


@contextmanager
def people_on_site(settings: Settings, rate: float = 1000, seed: int = 0) -> Iterator[Load]:
    """The traffic flows while the block runs. Every request must have been answered at its end."""
    requests = endless(rate, int(time.time()), people.KINDS, Random(seed))
    # The first takes seconds, since the visits under way begin minutes before it.
    requests = chain([next(requests)], requests)
    load, stop = Load(), Event()
    with closing(connect(settings, _TIMEOUT)) as connection, ThreadPoolExecutor(2) as threads:
        counting = threads.submit(_count_answers, connection.sock, load)
        sending = threads.submit(_send, connection.sock, requests, load, stop)
        try:
            yield load
        finally:
            stop.set()
            if failure := sending.exception():
                with suppress(OSError):
                    connection.sock.shutdown(SHUT_RDWR)
        failure = failure or counting.exception()
    if failure or load.statuses.total() != load.sent:
        raise CrawlwallError(
            f"the demo site answered {load.statuses.total():,} of {load.sent:,} requests"
        ) from failure


def _send(site: socket, requests: Iterator[Request], load: Load, stop: Event) -> None:
    started, first = time.monotonic(), None
    for tick, group in groupby(requests, lambda request: request.time_ms // _TICK_MS):
        first = first or tick
        due = list(group)
        last = stop.wait(started + (tick - first) * _TICK_MS / 1000 - time.monotonic())
        texts = [_text(request, closes=last and request is due[-1]) for request in due]
        site.sendall("".join(texts).encode())
        load.sent += len(due)
        load.seconds = time.monotonic() - started
        if last:
            return


def _text(request: Request, *, closes: bool) -> str:
    headers = headers_for(request) | ({"Connection": "close"} if closes else {})
    lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
    return f"{request.method} {request.target} HTTP/1.1\r\n{lines}\r\n{request.body}"


def _count_answers(site: socket, load: Load) -> None:
    """By their status lines, which no page of the site holds."""
    unread = b""
    while received := site.recv(1 << 20):
        unread += received
        load.statuses.update(map(int, _STATUS.findall(unread)))
        unread = unread[1 - _STATUS_LENGTH :]
        # Lets answers gather, so that they do not wake this thread one by one.
        time.sleep(_TICK_MS / 1000)
