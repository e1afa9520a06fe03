"""Lines of a combined log, read here so that the judge shares no code with what it judges."""

import gzip
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from crawlwall_cli.simulator import FORMATS, Request
from crawlwall_cli.simulator.formats.details import Clock

_ENCODING = "latin-1"
"""Keeps every byte as it is."""

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_COMBINED = re.compile(rf"(\S+) \S+ .*?\[(.*?)\] {_QUOTED} (\d+) (\S+) {_QUOTED} {_QUOTED}")
_ASSET = re.compile(
    r"/cover/\d+|.*\.(?:css|js|png|jpe?g|gif|webp|svg|ico|bmp|woff2?|ttf|otf|eot|swf)",
    re.IGNORECASE,
)


class Line(NamedTuple):
    epoch: int
    client: str
    method: str
    target: str
    status: int
    size: int
    referer: str
    agent: str
    text: str

    def sent_by(self, client: str, agent: str) -> Line:
        middle = self.text[len(self.client) : self.text.rindex(f'"{self.agent}"')]
        return self._replace(client=client, agent=agent, text=f'{client}{middle}"{agent}"')


def path_of(target: str) -> str:
    return target.partition("?")[0]


def is_page(target: str) -> bool:
    """Anything but a style, script, image or font."""
    return not _ASSET.fullmatch(path_of(target))


def read(log: Path) -> Iterator[Line]:
    with (gzip.open if log.suffix == ".gz" else open)(log, "rb") as file:
        yield from parsed(raw.decode(_ENCODING).rstrip("\r\n") for raw in file)


def as_log(lines: Iterable[Line]) -> bytes:
    return "".join(f"{line.text}\n" for line in lines).encode(_ENCODING)


def parsed(texts: Iterable[str]) -> Iterator[Line]:
    """Text in another format is left out."""
    for text in texts:
        if match := _COMBINED.match(text):
            client, time, request, status, size, referer, agent = match.groups()
            method, target = f"{request} ".split(" ")[:2]
            sent = int(size) if size.isdigit() else 0
            referer = "" if referer == "-" else referer
            yield Line(
                _epoch(time), client, method, target, int(status), sent, referer, agent, text
            )


def rendered(requests: Iterable[Request]) -> list[Line]:
    """In time order."""
    line = FORMATS["combined"].line
    in_order = sorted(requests, key=lambda request: request.time_ms)
    return list(parsed(line(request, _clock(request.time_ms // 1000), 0) for request in in_order))


_clock = lru_cache(maxsize=1)(Clock)


def _epoch(time: str) -> int:
    """From `20/Feb/2016:00:00:45 -0500`."""
    return _hour(time[:14] + time[20:]) + 60 * int(time[15:17]) + int(time[18:20])


@lru_cache(maxsize=64)
def _hour(text: str) -> int:
    return int(datetime.strptime(text, "%d/%b/%Y:%H %z").timestamp())
