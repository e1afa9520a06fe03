"""The two keys in Redis: the current version, and the flag that asks for a new one.

Both are hints. MySQL is the record, so losing either changes no rule.
"""

import secrets

from redis import Redis

from crawlwall.rules.redis_client import asking, redis_at

VERSION_KEY = "crawlwall:rules:version"
FLAG_KEY = "NeedUpDateFilterRule"

_RAISED = frozenset({b"true", b"1", b"yes"})
_TAKEN = b"publishing:"
_LOWER = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], 'false') end"


class Notices:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    @classmethod
    def at(cls, url: str) -> Notices:
        return cls(redis_at(url))

    def close(self) -> None:
        self._redis.close()

    def read(self) -> tuple[int | None, bool]:
        """The announced version, and whether the flag is up or was taken and never lowered."""
        with asking(self._redis) as redis:
            version, flag = (value or b"" for value in redis.mget(VERSION_KEY, FLAG_KEY))
        flag = flag.strip(b" \t\r\n\"'").lower()
        number = int(version) if version.isdigit() and len(version) < 10 else None
        return number, flag in _RAISED or flag.startswith(_TAKEN)

    def announce(self, number: int) -> None:
        with asking(self._redis) as redis:
            redis.set(VERSION_KEY, number)

    def take_flag(self) -> bytes:
        """Mark the flag before reading the tables. If the taker dies, it still counts as up."""
        mark = _TAKEN + secrets.token_hex(8).encode()
        with asking(self._redis) as redis:
            redis.set(FLAG_KEY, mark)
        return mark

    def lower_flag(self, mark: bytes) -> None:
        """Unless it was raised again since, for an edit that the taker may have missed."""
        with asking(self._redis) as redis:
            redis.eval(_LOWER, 1, FLAG_KEY, mark)
