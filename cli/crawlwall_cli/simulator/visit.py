"""What a kind of visitor is made of: a script that acts out one visit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from crawlwall_cli.simulator.addresses import Addresses


class Request(NamedTuple):
    """Absent text is empty. No text holds a quote, a backslash or a control character."""

    time_ms: int
    client: str
    method: str
    target: str
    protocol: str
    status: int
    size: int
    referer: str
    user_agent: str
    cookie: str
    body: str
    kind: str


@dataclass(slots=True)
class Visit:
    """A client's state, which a script sets and changes, and the requests it has made."""

    kind: str
    time_ms: int
    random: Random
    addresses: Addresses
    scale: float
    """At least 1; grows with the site's traffic. Busier sites draw longer crawls."""
    client: str = ""
    user_agent: str = ""
    protocol: str = "HTTP/1.1"
    referer: str = ""
    cookie: str = ""
    requests: list[Request] = field(default_factory=list)

    def send(
        self, target: str, size: int, status: int = 200, method: str = "GET", body: str = ""
    ) -> None:
        # Request's own constructor takes twice as long, and this runs for every line.
        fields = (
            self.time_ms,
            self.client,
            method,
            target,
            self.protocol,
            status,
            size,
            self.referer,
            self.user_agent,
            self.cookie,
            body,
            self.kind,
        )
        self.requests.append(tuple.__new__(Request, fields))

    def wait(self, shortest: float, longest: float) -> None:
        """Let some seconds pass."""
        self.time_ms += round(1000 * (shortest + (longest - shortest) * self.random.random()))

    def pause(self, median: float) -> None:
        """A person's pause, in seconds: one in ten is under a third of it, or over three times."""
        self.time_ms += round(1000 * median * (0.1 + 0.9 * self.random.lognormvariate(0, 1.1)))

    def heavy_tailed(self, median: int, most: int) -> int:
        """How many times a person does something."""
        return min(math.ceil(median * self.random.lognormvariate(0, 0.7)), most)

    def length(self, shortest: int) -> int:
        """Of a crawl or a crowd, which busier sites draw more of."""
        return int(shortest * self.scale ** self.random.random())

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: int, high: int) -> int:
        return low + int((high - low + 1) * self.random.random())

    def page_size(self) -> int:
        return self.between(6_000, 24_000)

    def new_session(self) -> None:
        self.cookie = f"JSESSIONID={self.random.getrandbits(128):032X}"


@dataclass(frozen=True)
class Kind:
    name: str
    script: Callable[[Visit], None]
    share: float | None
    """Of all lines. With none, each visit starts as the last one ends."""
    sleeps: bool = False
    """Follows the rhythm of the day."""
    is_crawler: bool = False
    """Ought to be stopped, which search engines and monitors ought not."""
    in_browser: bool = False
    """Sends a browser's headers."""
