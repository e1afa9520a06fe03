"""Keeping Redis equal to the ledger and the rules. Any number of processes may do so at once."""

import hashlib
import logging
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NoReturn

from sqlalchemy import func, select

from crawlwall.decisions import rows
from crawlwall.decisions.edge_config import edge_config
from crawlwall.decisions.edges import SYNC_KEY, edges
from crawlwall.decisions.redis_copy import CONFIG, DIGEST, EDGES
from crawlwall.decisions.store import LedgerStore, moment
from crawlwall.decisions.tables import audit, decisions, sites, spared
from crawlwall.model.decisions import State
from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.rules.redis_client import asking

PAUSE_SECONDS = 0.5
SILENT_SECONDS = 15
PRUNE_SECONDS = 600
EDGE_RETENTION = timedelta(days=1)
"""An nginx that has been silent for so long was taken out of service, or will report again."""

_PRUNED_AT_ONCE = 2000
_PUBLISH = """
    if (redis.call('GET', KEYS[2]) or '') == ARGV[1] then
        redis.call('MSET', KEYS[1], ARGV[2], KEYS[2], ARGV[3])
    end
"""

log = logging.getLogger(__name__)


class Sync:
    def __init__(self, ledger: LedgerStore) -> None:
        self._ledger = ledger
        self._made_from: object = None
        self._config = self._digest = b""
        self._prune_at = 0.0
        self.error: str | None = None
        self.synced_at = 0.0
        """When Redis was last found equal to the ledger, in seconds after the epoch."""

    def run(self, each_round: Callable[[], None] = lambda: None) -> NoReturn:
        while True:
            each_round()
            error = None
            try:
                self.step()
            except UsageError:
                raise
            except CrawlwallError as failure:
                error = str(failure)
            if error != self.error:
                log.log(logging.ERROR if error else logging.INFO, "%s", error or "In step again")
                self.error = error
            time.sleep(PAUSE_SECONDS)

    def step(self) -> bool:
        """False while another process rebuilds Redis. Raises OutageError."""
        # The config goes first: nginx must not learn of a decision before its exemptions.
        self._publish_config()
        if not self._ledger.copy.update(thorough=True):
            return False
        self.synced_at = time.time()
        with asking(self._ledger.redis) as redis:
            redis.set(SYNC_KEY, int(self.synced_at * 1000), ex=SILENT_SECONDS)
        if time.monotonic() >= self._prune_at and not prune(self._ledger, moment()):
            self._prune_at = time.monotonic() + PRUNE_SECONDS
        return True

    def _publish_config(self) -> None:
        """Redis is read before MySQL, so a slower process cannot put older rules back."""
        ledger = self._ledger
        with asking(ledger.redis) as redis:
            published = redis.get(DIGEST) or b""
            with ledger.reading() as connection:
                in_force = ledger.in_force(connection)
                prefixes = rows.prefixes(connection, moment())
            if (in_force.version, prefixes) != self._made_from:
                log.info("Rules %s", in_force.version)
                config = edge_config(in_force.rules, in_force.trusted_proxies, prefixes).encode()
                self._config, self._digest = config, hashlib.sha256(config).hexdigest().encode()
                self._made_from = in_force.version, prefixes
            if published != self._digest or not redis.exists(CONFIG):
                redis.eval(_PUBLISH, 2, CONFIG, DIGEST, published, self._config, self._digest)


def prune(ledger: LedgerStore, now: datetime) -> bool:
    """Delete some of what is past its retention, and say whether there may be more."""
    cutoff = now - ledger.settings.decision_retention
    old = rows.d.state.in_([state.value for state in State]) & (rows.d.until < cutoff)
    with ledger.writing("sync") as transaction:
        connection = transaction.connection
        # The newest change stays, since the mark in Redis names it.
        newest = connection.scalar(select(func.max(audit.c.id))) or 0
        past = audit.c.id < min(newest, int(cutoff.timestamp() * 1e6))
        stale = {
            decisions: old,
            audit: past,
            sites: sites.c.seen_at < cutoff,
            spared: spared.c.until < cutoff,
        }
        deleted = [
            connection.execute(
                table.delete().where(where).with_dialect_options(mysql_limit=_PRUNED_AT_ONCE)
            ).rowcount
            for table, where in stale.items()
        ]
    with asking(ledger.redis) as redis:
        for name, edge in edges(redis).items():
            if edge.age_seconds > EDGE_RETENTION.total_seconds():
                redis.hdel(EDGES, name)
    return _PRUNED_AT_ONCE in deleted
