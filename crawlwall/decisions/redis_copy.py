"""Enforced decisions and spared clients in Redis: a copy that any process can bring up to date.

Redis holds a mark that says how far into the ledger's changes it is. A writer reads the mark, then
the ledger, and its page is applied together with the next mark only if the mark is still the same.
So a crash, a race or an old dump can leave Redis behind, but never ahead of its mark.
"""

import secrets
from typing import Any

from redis import Redis
from sqlalchemy import Connection, func, select

from crawlwall.decisions.entries import LAST_ID, SOURCES, Place
from crawlwall.decisions.tables import audit
from crawlwall.rules.redis_client import asking
from crawlwall.rules.store.database import Database

PREFIX = "crawlwall:1:"
MARK, CHANGES, EPOCH, CONFIG, DIGEST, EDGES = (
    PREFIX + name for name in ("mark", "changes", "epoch", "config", "config-digest", "edges")
)

_BUILDING = "building"


def _script(body: str) -> str:
    return f"""
        local mark, changes, epoch, digest = unpack(KEYS)
        local entries = '{PREFIX}d:'
        local line = '([^ \\n]+ [^ ]+ [^ ]+) (([^ ]+) (%d+) ([^\\n]+))'
        if (redis.call('GET', mark) or '') ~= ARGV[1] then return false end
        {body}
    """


# A builder that dies loses its claim, and another starts again.
_KEEP_CLAIM = "redis.call('SET', mark, ARGV[2], 'EX', 5) redis.call('DEL', epoch)"
_CLEAR = _script(f"""
    {_KEEP_CLAIM}
    local found = redis.call('SCAN', ARGV[3], 'MATCH', entries .. '*', 'COUNT', 5000)
    if #found[2] > 0 then redis.call('DEL', unpack(found[2])) end
    return found[1]
""")
_LOAD = _script(f"""
    {_KEEP_CLAIM}
    for entry, value, _, ends in string.gmatch(ARGV[3], line) do
        redis.call('SET', entries .. entry, value, 'PXAT', ends)
    end
    return 1
""")
# The action `-` removes an entry if it still holds that decision.
_APPLY = _script("""
    if ARGV[4] == 'restarted' then redis.call('DEL', epoch) end
    local last = redis.call('XREVRANGE', changes, '+', '-', 'COUNT', 1)[1]
    local number = last and tonumber(string.match(last[1], '%d+')) or 0
    for entry, value, action, ends, reference in string.gmatch(ARGV[3], line) do
        local held = redis.call('GET', entries .. entry) or ''
        if action == '-' then value = string.match(held, '[^ ]*$') == reference and '' or held end
        if value ~= held then
            number = number + 1
            redis.call('XADD', changes, 'MAXLEN', '~', 100000, string.format('%d-0', number),
                'entry', entry, 'value', value)
            if value == '' then redis.call('DEL', entries .. entry)
            else redis.call('SET', entries .. entry, value, 'PXAT', ends) end
        end
    end
    redis.call('SET', mark, ARGV[2])
    return 1
""")
_SEAL = _script("""
    if redis.call('EXISTS', digest) == 1 then redis.call('SET', epoch, ARGV[2], 'NX') end
    return 1
""")


class RedisCopy:
    def __init__(self, database: Database, redis: Redis) -> None:
        self._database, self._redis = database, redis

    def update(self, *, thorough: bool = False) -> bool:
        """Whether Redis now equals the ledger. Raises OutageError.

        Only a `thorough` update rebuilds more than a page, and tells nginx that all is there.
        """
        with asking(self._redis) as redis:
            while True:
                # A Redis that restarted may have lost changes that nginx has already read.
                server = redis.info("server")["run_id"]
                mark = redis.get(MARK) or b""
                mark = mark.decode() if isinstance(mark, bytes) else mark
                if mark.startswith(_BUILDING):
                    return False
                with self._database.connect() as connection:
                    place = _place(connection, mark)
                    if place is None:
                        if not thorough and any(
                            each.page_end(connection, each.in_force(), each.table.c.until)
                            for each in SOURCES
                        ):
                            return False
                        self._rebuild(connection, mark, server)
                    elif not self._advance(connection, mark, place, server):
                        break
            if thorough and not redis.exists(EPOCH):
                self._run(_SEAL, mark, secrets.token_hex(8))
            return True

    def _advance(self, connection: Connection, mark: str, place: Place, server: str) -> bool:
        """Apply the next page of changes. False if there is nothing to do."""
        restarted = server not in mark
        end = max(place, *(source.newest(connection) or place for source in SOURCES))
        if end == place and not restarted:
            return False
        for source in SOURCES:
            if last := source.page_end(connection, source.beyond(place), source.table.c.change):
                end = min(end, Place(last[0], last[1] + source.shift))
        lines = "\n".join(
            each.lines(connection, each.beyond(place) & ~each.beyond(end), each.table.c.change)
            for each in SOURCES
        )
        self._run(_APPLY, mark, _mark(end, server), lines, "restarted" * restarted)
        return True

    def _rebuild(self, connection: Connection, mark: str, server: str) -> None:
        """From one snapshot. It ends early if another took over, or Redis was flushed again."""
        head = connection.scalar(select(func.max(audit.c.id))) or 0
        claim = f"{_BUILDING} {secrets.token_hex(8)}"
        cursor = self._run(_CLEAR, mark, claim, 0)
        while cursor and int(cursor):
            cursor = self._run(_CLEAR, claim, claim, cursor)
        pages = (page for source in SOURCES for page in source.pages_in_force(connection))
        if all(self._run(_LOAD, claim, claim, page) for page in pages):
            self._run(_APPLY, claim, _mark(Place(head, LAST_ID), server), "", "")

    def _run(self, script: str, *arguments: Any) -> Any:
        return self._redis.eval(script, 4, MARK, CHANGES, EPOCH, DIGEST, *arguments)


def _mark(place: Place, server: str) -> str:
    return f"{place.change} {place.id} {server} {secrets.token_hex(8)}"


def _place(connection: Connection, mark: str) -> Place | None:
    """None unless the ledger made that change. One restored from a backup may not have."""
    try:
        change, number = map(int, mark.split()[:2])
    except ValueError:
        return None
    known = not change or connection.scalar(select(audit.c.id).where(audit.c.id == change))
    return Place(change, number) if known else None
