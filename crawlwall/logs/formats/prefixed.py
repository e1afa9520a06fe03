"""Any format behind the prefix that Docker Compose, `kubectl logs` or syslog puts on each line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from polars import Series

from crawlwall.logs.columns import by_value
from crawlwall.logs.formats import times
from crawlwall.logs.formats.base import Format

_SYSLOG_TIME = rf"(?:[A-Z][a-z]{{2}} [ \d]\d \d\d:\d\d:\d\d|{times.ISO_SHAPE})"
PREFIXES = (
    rf"^{_SYSLOG_TIME} [\w.-]{{1,253}}+ [A-Za-z][\w./-]{{0,80}}+(?:\[\d{{1,10}}\])?: ",
    r"^(?:[A-Za-z][\w.-]{0,200}+ {1,200}+\| |\[pod/[^\] ]{1,400}+\] )"
    rf"(?:{times.ISO_SHAPE} )?",
    # With `--timestamps` alone. Logs whose own first field is a time have fewer digits.
    r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}(?:Z|[+-]\d\d:\d\d) ",
)


@dataclass(frozen=True)
class Prefixed(Format):
    inner: Format
    prefix: str

    @property
    def name(self) -> str:
        return self.inner.name

    @property
    def provides(self) -> frozenset[str]:
        return self.inner.provides

    def read(self, text: Series, headers: tuple[str, ...]) -> Mapping[str, Series]:
        bare = by_value(text, partial(re.compile(self.prefix, re.ASCII).sub, ""))
        return {**self.inner.read(bare, headers), "text": bare}


def split_prefix(sample: list[str]) -> tuple[str, list[str]] | None:
    """The prefix that most of these lines have, and the lines without it."""
    for prefix in PREFIXES:
        pattern = re.compile(prefix, re.ASCII)
        if 2 * sum(1 for line in sample if pattern.match(line)) > len(sample):
            return prefix, [pattern.sub("", line) for line in sample]
    return None
