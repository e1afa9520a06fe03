"""The profile of a batch, and what the quality checks make of it."""

from datetime import datetime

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


class Problem(BaseModel):
    source: str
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


class QualityResult(BaseModel):
    checks: list[Check]
    problems: list[Problem]

    @property
    def failures(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.closes_gate]

    @property
    def passed(self) -> bool:
        return not self.failures
