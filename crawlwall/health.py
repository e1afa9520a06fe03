"""What the live job says of itself, for `status`, the watchdog and the metrics."""

from datetime import datetime

from pydantic import BaseModel
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from crawlwall.model.quality import Problem
from crawlwall.settings import Settings

LIVE_KEY = "crawlwall:1:live"
SILENT_SECONDS = 30
"""It reports every second, so the key expires only when the job is gone."""


class LiveStatus(BaseModel):
    reported_at: datetime
    rule_set: str
    ready: bool = False
    """It has read Kafka at least once since it started."""
    lag_events: int = 0
    """Messages in Kafka that it has not judged yet."""
    lag_seconds: float = 0
    """How long the oldest of them has waited."""
    batch_seconds: float = 0
    batch_events: int = 0
    events: int = 0
    """Since it started."""
    warming_up: dict[str, datetime] = {}
    """Policies whose window reaches back beyond what it holds, and when that ends."""
    withheld: list[Problem] = []
    """Why sources fail the quality gate."""
    errors: list[str] = []
    """What is wrong now, such as MySQL being down."""


def connect(settings: Settings, timeout: float) -> Redis:
    """A client that gives up at once, for callers that will ask again anyway."""
    return Redis.from_url(
        settings.redis_address(),
        socket_connect_timeout=timeout,
        socket_timeout=timeout,
        retry=Retry(NoBackoff(), 0),
    )


def live_status(redis: Redis) -> LiveStatus | None:
    """None when no live job runs. Raises what the Redis client raises."""
    said = redis.get(LIVE_KEY)
    return LiveStatus.model_validate_json(said) if isinstance(said, bytes | str) else None


def report(redis: Redis, status: LiveStatus) -> None:
    redis.set(LIVE_KEY, status.model_dump_json(), ex=SILENT_SECONDS)
