"""What an ingest run read and found. The lake and MySQL store these, so fields are only added."""

import uuid
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, Field

from crawlwall.model.quality import QualityResult, ServerProfile, SourceProfile


class Position(BaseModel):
    """How far a topic has been read."""

    topic_id: str | None = None
    """Kafka's own, which tells a recreated topic from its namesake."""
    offsets: dict[int, int] = {}
    """For each partition, the next to read."""


class Incident(BaseModel):
    """Something that happened to the topic."""

    message: str
    is_loss: bool = True
    """Otherwise it is only worth knowing."""


class Run(BaseModel):
    """One execution of the ingest job. It stores consecutive batches, each in one commit."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    name: str = ""
    """What its caller calls it. The attempts of one DAG run share theirs."""
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    topic: str
    position: Position = Position()
    """Where it left off."""
    first_batch: int | None = None
    last_batch: int | None = None
    caught_up: bool = False
    """It left nothing that Kafka held when it started."""
    rule_set: str | None = None
    unrouted: bool = False
    """Its requests have yet to be sent to their tags' topics."""
    incidents: list[Incident] = []
    sources: list[SourceProfile] = []
    servers: list[ServerProfile] = []
    quality: QualityResult | None = None
    """None until the gate has judged it."""

    @property
    def messages(self) -> int:
        return sum(source.lines for source in self.sources)

    def add(self, sources: Iterable[SourceProfile], servers: Iterable[ServerProfile]) -> None:
        self.sources = combined([*self.sources, *sources])
        self.servers = combined([*self.servers, *servers])


class History(BaseModel):
    """What the runs before one say is normal."""

    since_last_run: timedelta | None = None
    rates: list[float] = []
    """Messages a second in each of the latest runs."""
    last_received: datetime
    """Kafka's time of the newest request, or the time of the first run while there is none."""
    last_seen: dict[str, datetime] = {}
    """For each server, when the last run that had requests of it started."""


def combined[Profile: (SourceProfile, ServerProfile)](
    profiles: Iterable[Profile],
) -> list[Profile]:
    """One for each name, in their order."""
    found: dict[str, Profile] = {}
    for profile in profiles:
        name = profile.source if isinstance(profile, SourceProfile) else profile.server
        found[name] = found[name].plus(profile) if name in found else profile
    return [found[name] for name in sorted(found)]
