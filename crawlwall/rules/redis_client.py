"""Connections to Redis, which fail quickly and with a message that holds no password."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from crawlwall.model.errors import UsageError
from crawlwall.rules.store.database import OutageError

# One more try replaces a connection that a restart closed. More would hold up a job's batch.
_LIMITS: dict[str, Any] = {
    "socket_connect_timeout": 1,
    "socket_timeout": 1,
    "retry": Retry(NoBackoff(), 1),
}


def redis_at(url: str) -> Redis:
    try:
        # An `@` after the host means that part of the password was taken for the host.
        if url.count("@") == urlsplit(url).netloc.count("@"):
            return Redis.from_url(url, **_LIMITS)
    except ValueError:
        pass
    raise UsageError(
        "write CRAWLWALL_REDIS_URL as redis://:PASSWORD@HOST:PORT/0, with any punctuation in "
        "the password percent-encoded"
    )


@contextmanager
def asking(redis: Redis) -> Iterator[Any]:
    try:
        yield redis
    except RedisError as error:
        server = redis.connection_pool.connection_kwargs
        raise OutageError(
            f"Redis at {server.get('host')}:{server.get('port', 6379)}: {error}"
        ) from None
