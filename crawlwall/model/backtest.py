"""What a backtest found. A client looks like a person if it loaded a page's assets."""

from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel

from crawlwall.model.policies import Action, Scope
from crawlwall.model.summary import PassedOver


class Change(StrEnum):
    STOPPED = "newly stopped"
    RELEASED = "released"
    OTHER_ACTION = "other action"
    NONE = "unchanged"


class Side(BaseModel):
    """Under one rule set."""

    stamp: str
    kept: int
    stopped: int
    """Requests."""
    clients: int
    """Those with a stopped request."""
    people: int
    """Those of them that look like people."""


class ChangedKey(BaseModel):
    """With its first decision under the new rules or, if it has none, under the old."""

    site: str
    scope: Scope
    key: str
    action: Action
    decided_at: datetime
    policy: str
    reason: str
    requests: int
    stopped_before: int
    stopped_after: int
    clients: int
    """Those with a stopped request. A network or group has many."""
    people: int


class Changed(BaseModel):
    keys: int
    clients: int
    """Stopped under those keys, each counted once."""
    people: int
    worst: list[ChangedKey]
    """Those with the most people first, then those with the most stopped requests."""


class Backtest(BaseModel):
    format: int = 1
    before: Side
    after: Side
    changes: dict[Change, Changed]
    shows_assets: bool
    """Without any asset among the requests, nobody looks like a person."""
    passed_over: list[PassedOver] = []
