"""A decision as the ledger keeps it, with its times in UTC."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Literal

from crawlwall.model.base import Data
from crawlwall.model.findings import Evidence, Sample
from crawlwall.model.policies import Action, Scope

EVERY_SITE = "*"

Key = tuple[str, str, str]
"""Site, scope and key."""
Automatic = Literal["live", "scheduled"]


def on_site(site: str = EVERY_SITE) -> str:
    return "on every site" if site == EVERY_SITE else f"on {site}"


class Mode(StrEnum):
    OBSERVE = auto()
    ENFORCE = auto()


class State(StrEnum):
    """From the least binding to the most."""

    OBSERVED = auto()
    HELD = auto()
    """Its policy enforces, but the breaker holds it back."""
    ENFORCED = auto()
    LIFTED = auto()
    """Ended early, at `until`."""


class Grounds(Data):
    """Why a decision was made. A manual one has only a `reason` and an `author`."""

    reason: str
    author: str | None = None
    score: int | None = None
    threshold: int | None = None
    window_end: datetime | None = None
    found_at: datetime | None = None
    evidence: tuple[Evidence, ...] = ()
    samples: tuple[Sample, ...] = ()


class Decision(Grounds):
    reference: str
    """What the block page shows. Unique, and never changes."""
    site: str
    scope: Scope
    key: str
    action: Action
    state: State
    origin: Literal[Automatic, "manual"]
    decided_at: datetime
    until: datetime
    repeats: int = 0
    """How many decisions on the key came before it without a quiet time between."""
    policy: str | None = None
    rule_set: str | None = None
    window_start: datetime | None = None
    change: int = 0
    """The entry of the audit trail that last changed it. Later changes have higher numbers."""

    def is_active(self, now: datetime) -> bool:
        return self.state is not State.LIFTED and self.until > now


class Change(Data):
    """An entry of the audit trail."""

    id: int
    changed_at: datetime
    author: str
    routine: bool
    """A job recorded decisions, and nothing unusual happened."""
    verb: str
    what: str
    why: str
