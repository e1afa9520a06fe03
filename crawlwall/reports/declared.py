"""Declared crawlers in a scan: what each sent, and the same by category and operator."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from crawlwall.model.summary import Declared


@dataclass(frozen=True)
class Tally:
    crawlers: list[Declared]
    """The busiest first."""

    def total(self, figure: str) -> int:
        return sum(getattr(crawler, figure) for crawler in self.crawlers)

    @property
    def names(self) -> list[str]:
        return [crawler.name for crawler in self.crawlers]

    @property
    def treatments(self) -> list[str]:
        return list(dict.fromkeys(crawler.treatment for crawler in self.crawlers))

    def by_category(self) -> dict[str, Tally]:
        return self._split(lambda crawler: crawler.category)

    def by_operator(self, most: int) -> list[tuple[str | None, Tally]]:
        """Crawlers with no known operator stand alone. A last row holds all beyond `most`."""
        parts = self._split(lambda crawler: crawler.operator or crawler.name).values()
        rows = [(part.crawlers[0].operator, part) for part in parts]
        if len(rows) <= most + 1:
            return rows
        rest = tally(crawler for _, part in rows[most:] for crawler in part.crawlers)
        return [*rows[:most], ("Others", rest)]

    def _split[Key](self, key: Callable[[Declared], Key]) -> dict[Key, Tally]:
        parts: defaultdict[Key, Tally] = defaultdict(lambda: Tally([]))
        for crawler in self.crawlers:
            parts[key(crawler)].crawlers.append(crawler)
        return dict(sorted(parts.items(), key=lambda item: -item[1].total("requests")))


def tally(crawlers: Iterable[Declared]) -> Tally:
    return Tally(sorted(crawlers, key=lambda crawler: (-crawler.requests, crawler.name)))
