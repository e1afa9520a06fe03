"""What each nginx, and `crawlwall sync`, say of themselves in Redis."""

import time
from contextlib import suppress

from pydantic import BaseModel, ValidationError
from redis import Redis

from crawlwall.decisions.redis_copy import EDGES, PREFIX
from crawlwall.rules.redis_client import asking

SYNC_KEY = PREFIX + "sync"
"""Expires unless `crawlwall sync` keeps finding Redis equal to the ledger."""


class Edge(BaseModel):
    synced_at: float = 0
    entries: int = 0
    overflow: int = 0
    off: bool = False
    dropped_events: int = 0
    errors: int = 0
    challenges_served: int = 0
    challenges_passed: int = 0

    @property
    def age_seconds(self) -> float:
        return max(time.time() - self.synced_at / 1000, 0)


def edges(redis: Redis) -> dict[str, Edge]:
    """By the server's name. Raises OutageError."""
    found = {}
    with asking(redis) as client:
        for name, said in client.hgetall(EDGES).items():
            with suppress(ValidationError):
                text = name.decode(errors="replace") if isinstance(name, bytes) else name
                found[text] = Edge.model_validate_json(said)
    return found


def sync_is_running(redis: Redis) -> bool:
    with asking(redis) as client:
        return bool(client.exists(SYNC_KEY))
