"""The enforced decisions in Redis, as a copy that any process can bring up to date.

Redis holds a mark that says how far into the ledger's changes it is. A writer reads the mark, then
the ledger, and its page is applied together with the next mark only if the mark is still the same.
So a crash, a race or an old dump can leave Redis behind, but never ahead of its mark.
"""

import secrets
from datetime import UTC, datetime
from typing import Any, NamedTuple

from redis import Redis
from sqlalchemy import BigInteger, Connection, case, func, literal_column, select, text

from crawlwall.decisions.rows import Condition, Selection, after, d, using
from crawlwall.decisions.tables import audit
from crawlwall.model.decisions import State
from crawlwall.rules.redis_client import asking
from crawlwall.rules.store.database import Database

PREFIX = "crawlwall:1:"
MARK, CHANGES, EPOCH, CONFIG, DIGEST, EDGES = (
    PREFIX + name for name in ("mark", "changes", "epoch", "config", "config-digest", "edges")
)
PAGE = 10_000
"""Redis answers nobody else for the 30 ms that a page takes."""

_BUILDING = "building"
_LAST_ID = 2**62
_ENFORCED = Selection(states=[State.ENFORCED])
_UNTIL_MS = literal_column("TIMESTAMPDIFF(MICROSECOND, '1970-01-01', until) DIV 1000", BigInteger)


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


class _Place(NamedTuple):
    """In the order of changes."""

    change: int
    id: int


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
                        if not thorough and _page_end(connection, _enforced_now(), d.until):
                            return False
                        self._rebuild(connection, mark, server)
                    elif not self._advance(connection, mark, place, server):
                        break
            if thorough and not redis.exists(EPOCH):
                self._run(_SEAL, mark, secrets.token_hex(8))
            return True

    def _advance(self, connection: Connection, mark: str, place: _Place, server: str) -> bool:
        """Apply the next page of changes. False if there is nothing to do."""
        unseen = after(d.change, *place)
        restarted = server not in mark
        last = select(d.change, d.id).order_by(d.change.desc(), d.id.desc()).limit(1)
        newest = _Place(*connection.execute(last).first() or place)
        if newest <= place and not restarted:
            return False
        end = _Place(*_page_end(connection, unseen, d.change) or max(newest, place))
        action = case((_enforced_now(), d.action), else_="-")
        lines = _lines(connection, unseen & ~after(d.change, *end), action, "by_change")
        self._run(_APPLY, mark, _mark(end, server), lines, "restarted" * restarted)
        return True

    def _rebuild(self, connection: Connection, mark: str, server: str) -> None:
        """From one snapshot. It ends early if another took over, or Redis was flushed again."""
        head = connection.scalar(select(func.max(audit.c.id))) or 0
        claim = f"{_BUILDING} {secrets.token_hex(8)}"
        cursor = self._run(_CLEAR, mark, claim, 0)
        while cursor and int(cursor):
            cursor = self._run(_CLEAR, claim, claim, cursor)
        left = enforced = _enforced_now()
        while end := _page_end(connection, left, d.until):
            beyond = after(d.until, *end)
            if not self._load(connection, claim, left & ~beyond):
                return
            left = enforced & beyond
        if self._load(connection, claim, left):
            self._run(_APPLY, claim, _mark(_Place(head, _LAST_ID), server), "", "")

    def _load(self, connection: Connection, claim: str, where: Condition) -> Any:
        return self._run(_LOAD, claim, claim, _lines(connection, where, d.action, "by_state"))

    def _run(self, script: str, *arguments: Any) -> Any:
        return self._redis.eval(script, 4, MARK, CHANGES, EPOCH, DIGEST, *arguments)


def _enforced_now() -> Condition:
    return _ENFORCED.at(datetime.now(UTC))


def _mark(place: _Place, server: str) -> str:
    return f"{place.change} {place.id} {server} {secrets.token_hex(8)}"


def _place(connection: Connection, mark: str) -> _Place | None:
    """None unless the ledger made that change. One restored from a backup may not have."""
    try:
        change, number = map(int, mark.split()[:2])
    except ValueError:
        return None
    known = not change or connection.scalar(select(audit.c.id).where(audit.c.id == change))
    return _Place(change, number) if known else None


def _page_end(connection: Connection, where: Condition, order: Any) -> Any:
    """The last row of a full page."""
    query = select(order, d.id).where(where).order_by(order, d.id).offset(PAGE - 1).limit(1)
    return connection.execute(using(query, "by_state" if order is d.until else "by_change")).first()


def _lines(connection: Connection, where: Condition, action: Any, index: str) -> str:
    """Joined by MySQL and split by Redis, since Python would take longer than both together."""
    line = func.concat_ws(" ", d.site, d.scope, d.key, action, _UNTIL_MS, d.reference)
    connection.execute(text("SET group_concat_max_len = 32000000"))
    query = select(func.aggregate_strings(line, "\n")).where(where)
    return connection.scalar(using(query, index)) or ""
