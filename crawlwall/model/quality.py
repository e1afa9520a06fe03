"""The profile of a batch, and what the quality checks make of it."""

import operator
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from functools import reduce
from typing import Any, Self

from pydantic import BaseModel

from crawlwall.model.lines import Reason


class SourceProfile(BaseModel):
    """Aggregates over what cleaning stored for one source."""

    source: str
    format: str
    lacks: list[str] = []
    """Log fields that indicators need and this format does not have."""
    lines: int
    """Counted when the source was read, apart from Spark."""
    kept: int = 0
    filtered: int = 0
    duplicates: int = 0
    skipped: int = 0
    rejects: dict[Reason, int] = {}
    incomplete: int = 0
    """Stored requests without a time, a client or a site."""
    future: int = 0
    """Requests dated more than an hour after the run."""
    ancient: int = 0
    """Requests dated before 1995."""
    sampled: int = 0
    """Stored rows searched for personal data."""
    unmasked: int = 0
    """Those of them that hold some."""
    first: datetime | None = None
    last: datetime | None = None

    @property
    def quarantined(self) -> int:
        return sum(self.rejects.values())

    def plus(self, later: Self) -> Self:
        ways = {"source": _former, "lacks": _former, "rejects": _summed, "format": _both}
        return _merged(self, later, {**ways, "first": min, "last": max})


class ServerProfile(BaseModel):
    """Aggregates over one web server's requests. A delay is Kafka's time less the request's."""

    server: str
    requests: int
    peak_connections: int | None = None
    first_received: datetime
    last_received: datetime
    least_delay: float
    """In seconds, as the sums are."""
    delay_sum: float
    delay_squares: float

    @property
    def mean_delay(self) -> float:
        return self.delay_sum / self.requests

    @property
    def delay_deviation(self) -> float:
        return float(max(self.delay_squares / self.requests - self.mean_delay**2, 0) ** 0.5)

    def plus(self, later: Self) -> Self:
        least = dict.fromkeys(("first_received", "least_delay"), min)
        most = dict.fromkeys(("last_received", "peak_connections"), max)
        return _merged(self, later, {"server": _former, **least, **most})


def _merged[Model: BaseModel](one: Model, other: Model, ways: Mapping[str, Any]) -> Model:
    """Each field by its function of two values. Those without one are added."""
    fields = {}
    for name, value in one:
        known = [each for each in (value, getattr(other, name)) if each is not None]
        fields[name] = reduce(ways.get(name, operator.add), known) if known else None
    return one.model_copy(update=fields)


def _former(one: Any, _: Any) -> Any:
    return one


def _both(one: str, other: str) -> str:
    return ", ".join(sorted({*one.split(", "), *other.split(", ")} - {""}))


def _summed(one: Mapping[Reason, int], other: Mapping[Reason, int]) -> dict[Reason, int]:
    return dict(Counter(one) + Counter(other))


EVERY_SOURCE = "every source"


class Problem(BaseModel):
    source: str
    """Or the server or topic that an alarm is about, or `EVERY_SOURCE`."""
    check: str
    message: str
    """What was found, with its figures, and what to fix."""
    closes_gate: bool
    """Otherwise it is an alarm."""

    def __str__(self) -> str:
        return f"{self.source}: {self.message}"


class Check(BaseModel):
    name: str
    description: str
    passed: bool
    closes_gate: bool
    statement: str = ""
    """The expectation as Great Expectations words it, if that evaluated it."""
    subject: str = "source"
    """What it judges: each `source`, each `server`, or the `run`."""
    judged: int = 0
    met: int = 0


class QualityResult(BaseModel):
    checks: list[Check]
    problems: list[Problem]
    gx_version: str | None = None
    """Of Great Expectations, unless the checks were evaluated without it."""

    @property
    def failures(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.closes_gate]

    @property
    def passed(self) -> bool:
        return not self.failures

    def withholds(self, source: str) -> bool:
        return any(problem.source in (source, EVERY_SOURCE) for problem in self.failures)
