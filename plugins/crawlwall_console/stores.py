"""Connections to MySQL and Redis, kept from one request to the next."""

from threading import Lock

from crawlwall.decisions.store import LedgerStore
from crawlwall.rules.redis_client import redis_at
from crawlwall.rules.store.database import Database
from crawlwall.settings import Settings


class Stores:
    def __init__(self) -> None:
        self._lock = Lock()
        self._held: tuple[LedgerStore, Database] | None = None

    def of(self, settings: Settings) -> tuple[LedgerStore, Database]:
        with self._lock:
            if not self._held or self._held[0].settings != settings:
                self.close()
                database = Database.at(settings.database_url())
                ledger = LedgerStore(database, redis_at(settings.redis_address()), settings)
                self._held = ledger, database
            held = self._held
        held[0].rule_store.prepare()
        return held

    def close(self) -> None:
        if self._held:
            self._held[0].close()
