"""What a scan found: `summary.json`, and the further detail that its report shows."""

from datetime import datetime

from pydantic import BaseModel

from crawlwall.model.addresses import Shield
from crawlwall.model.findings import Sample
from crawlwall.model.policies import Action, Scope
from crawlwall.model.quality import QualityResult, SourceProfile


class PassedOver(BaseModel):
    """A file in a given folder that holds no access log."""

    path: str
    cause: str

    def __str__(self) -> str:
        return f"Passed over {self.path}: {self.cause}"


class ServerLoad(BaseModel):
    """Counted before filtering."""

    server: str
    requests: int
    peak_connections: int | None


class Declared(BaseModel):
    """The kept requests that named one crawler. Each is verified, unverifiable or an impostor."""

    name: str
    operator: str | None
    category: str
    treatment: str
    verified: int
    unverifiable: int
    impostor: int
    stopped: int

    @property
    def requests(self) -> int:
        return self.verified + self.unverifiable + self.impostor


class Summary(BaseModel):
    crawlwall: str
    """The version that wrote this."""
    rule_set: str
    lines: int
    kept: int
    filtered: int
    quarantined: int
    duplicates: int
    skipped: int
    first: datetime | None
    last: datetime | None
    sites: list[str]
    """The busiest first, at most 100."""
    decisions: int
    decided_keys: int
    stopped: int
    """Kept requests that enforcing the decisions would have refused."""
    shielded: dict[Shield, int]
    """Kept and filtered requests whose client is never decided on, by cause."""
    crawlers: list[Declared] = []
    """The busiest first."""
    null_indicators: dict[str, list[str]]
    """For an indicator, the formats that lack a field it needs."""
    servers: list[ServerLoad]
    sources: list[SourceProfile]
    passed_over: list[PassedOver]
    quality: QualityResult


class Bucket(BaseModel):
    """Kept requests in one step of the time line. Empty steps are left out."""

    start: datetime
    requests: int
    stopped: int
    unjudged: int = 0
    """Of shielded clients."""

    @property
    def allowed(self) -> int:
        return self.requests - self.stopped - self.unjudged


class Evidence(BaseModel):
    indicator: str
    value: int
    comparison: str
    """`above` or `below`."""
    limit: int
    weight: int


class SampleRequest(Sample):
    client: str


class Offender(BaseModel):
    """A key that was decided on, with its first decision."""

    site: str
    scope: Scope
    key: str
    requests: int
    stopped: int
    clients: int = 1
    stopped_clients: int = 1
    decisions: int
    action: Action
    policy: str
    score: int
    decided_at: datetime
    until: datetime
    reason: str
    evidence: list[Evidence]
    samples: list[SampleRequest]
    """The last requests before that decision."""


class Page(BaseModel):
    site: str
    path: str
    requests: int
    stopped: int


class Reject(BaseModel):
    source: str
    line: int
    reason: str
    text: str


class Suggestion(BaseModel):
    """A client that may deserve an exemption."""

    site: str
    client: str
    user_agent: str | None
    requests: int
    why: str


class Report(BaseModel):
    summary: Summary
    bucket_seconds: int
    timeline: list[Bucket]
    outside_timeline: int
    """Kept requests dated so far from the rest that the time line leaves them out."""
    offenders: list[Offender]
    """Most stopped first."""
    pages: list[Page]
    """Most stopped first, then most requested."""
    rejects: list[Reject]
    """A few examples of each reason."""
    suggestions: list[Suggestion]
