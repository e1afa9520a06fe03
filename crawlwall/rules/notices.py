"""The two keys in Redis: the current version, and the flag that asks for a new one.

Both are hints. MySQL is the record, so losing either changes no rule.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from crawlwall.model.errors import UsageError
from crawlwall.rules.store.database import OutageError

VERSION_KEY = "crawlwall:rules:version"
FLAG_KEY = "NeedUpDateFilterRule"

_RAISED = frozenset({b"true", b"1", b"yes"})
_TAKEN = b"publishing:"
_LOWER = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], 'false') end"
# One more try replaces a connection that a restart closed. More would hold up a job's batch.
_LIMITS: dict[str, Any] = {
    "socket_connect_timeout": 1,
    "socket_timeout": 1,
    "retry": Retry(NoBackoff(), 1),
}


class Notices:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    @classmethod
    def at(cls, url: str) -> "Notices":
        try:
            # An `@` after the host means that part of the password was taken for the host.
            if url.count("@") == urlsplit(url).netloc.count("@"):
                return cls(Redis.from_url(url, **_LIMITS))
        except ValueError:
            pass
        raise UsageError(
            "write CRAWLWALL_REDIS_URL as redis://:PASSWORD@HOST:PORT/0, with any punctuation in "
            "the password percent-encoded"
        )

    @classmethod
    def to(cls, **server: Any) -> "Notices":
        return cls(Redis(**server, **_LIMITS))

    def close(self) -> None:
        self._redis.close()

    def read(self) -> tuple[int | None, bool]:
        """The announced version, and whether the flag is up or was taken and never lowered."""
        with self._asking() as redis:
            version, flag = (value or b"" for value in redis.mget(VERSION_KEY, FLAG_KEY))
        flag = flag.strip(b" \t\r\n\"'").lower()
        number = int(version) if version.isdigit() and len(version) < 10 else None
        return number, flag in _RAISED or flag.startswith(_TAKEN)

    def announce(self, number: int) -> None:
        with self._asking() as redis:
            redis.set(VERSION_KEY, number)

    def take_flag(self) -> bytes:
        """Mark the flag before reading the tables. If the taker dies, it still counts as up."""
        mark = _TAKEN + secrets.token_hex(8).encode()
        with self._asking() as redis:
            redis.set(FLAG_KEY, mark)
        return mark

    def lower_flag(self, mark: bytes) -> None:
        """Unless it was raised again since, for an edit that the taker may have missed."""
        with self._asking() as redis:
            redis.eval(_LOWER, 1, FLAG_KEY, mark)

    @contextmanager
    def _asking(self) -> Iterator[Any]:
        try:
            yield self._redis
        except RedisError as error:
            server = self._redis.connection_pool.connection_kwargs
            raise OutageError(
                f"Redis at {server.get('host')}:{server.get('port', 6379)}: {error}"
            ) from None
