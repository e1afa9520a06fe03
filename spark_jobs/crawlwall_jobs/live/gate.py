"""The quality gate over each source's last minute."""

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import reduce

from crawlwall.model.quality import Problem, SourceProfile
from crawlwall_quality.quick import check

_SPAN = timedelta(minutes=1)


class RollingGate:
    def __init__(self) -> None:
        self._batches: deque[tuple[datetime, Sequence[SourceProfile]]] = deque()
        self._verdict: tuple[datetime, list[Problem]] | None = None

    def failures(self, now: datetime) -> list[Problem]:
        verdict = self._verdict
        return verdict[1] if verdict and now < verdict[0] + _SPAN else []

    def closed_to(self, now: datetime) -> list[str]:
        return sorted({problem.source for problem in self.failures(now)})

    def admit(self, profiles: Sequence[SourceProfile], now: datetime) -> None:
        self._batches.append((now, profiles))
        while self._batches[0][0] < now - _SPAN:
            self._batches.popleft()
        lately = defaultdict(list)
        for _, batch in self._batches:
            for profile in batch:
                lately[profile.source].append(profile)
        self._verdict = (
            now,
            check([reduce(SourceProfile.plus, p) for p in lately.values()]).failures,
        )

    def forget(self, sources: Collection[str]) -> None:
        """For sources that were read in the wrong layout."""
        self._batches = deque(
            (time, [profile for profile in batch if profile.source not in sources])
            for time, batch in self._batches
        )
