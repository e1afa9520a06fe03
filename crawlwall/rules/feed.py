"""The current rules for a job that keeps running."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.notices import Notices
from crawlwall.rules.refresh import answer_flag
from crawlwall.rules.sources import Stamped
from crawlwall.rules.store.database import BusyError, Database
from crawlwall.rules.store.store import RuleStore
from crawlwall.settings import Settings

RECHECK_SECONDS = 2.0
"""How often MySQL is asked although Redis has no news, in case Redis missed some."""
_REST = 10
"""A failed service is left alone this many times as long as it took to fail."""

log = logging.getLogger(__name__)


class RuleFeed:
    """Call `poll` between batches. Only creating a feed can fail: then there is no good version."""

    def __init__(
        self, store: RuleStore, notices: Notices, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._store, self._notices, self._clock = store, notices, clock
        self._version = store.version()
        self._current = Stamped(store.rules(self._version), self._version.stamp)
        self._recheck_at = clock()
        self._resting_until = dict.fromkeys(("redis", "mysql"), clock())
        self._errors: dict[str, str] = {}

    @classmethod
    def open(cls, settings: Settings) -> RuleFeed:
        store = RuleStore(Database.at(settings.database_url()))
        return cls(store, Notices.at(settings.redis_address()))

    def close(self) -> None:
        self._store.close()
        self._notices.close()

    @property
    def errors(self) -> list[str]:
        """What is wrong now. Each was logged when it began."""
        return list(self._errors.values())

    def poll(self) -> Stamped:
        """The same object as last time until the rules change. Usually costs one Redis command."""
        announced, flagged = self._version.number, False
        heard: int | None = announced
        if self._is_rested("redis"):
            with self._trying("redis"):
                heard, flagged = self._notices.read()
        news = flagged or heard != announced
        if (news or self._clock() >= self._recheck_at) and self._is_rested("mysql"):
            with self._trying("mysql"):
                self._follow_store(flagged)
        if heard != self._version.number and not self._errors.keys() & {"redis", "mysql"}:
            with self._trying("redis"):
                self._notices.announce(self._version.number)
        return self._current

    def _follow_store(self, flagged: bool) -> None:
        self._recheck_at = self._clock() + RECHECK_SECONDS
        try:
            if flagged:
                # Whoever has the store will announce the result, so the batch need not wait.
                with suppress(BusyError):
                    answer_flag(self._store, self._notices, wait=0)
        finally:
            self._take_newest()
        self._report("rules", self._store.failure())

    def _take_newest(self) -> None:
        latest, held = self._store.version(), self._version
        # A store that was restored from a backup uses numbers again, so time counts too.
        if latest.number > held.number or latest.published_at > held.published_at:
            self._current = Stamped(self._store.rules(latest), latest.stamp)
            self._version = latest
            log.info("Rules %s", latest)
        elif latest != held:
            raise CrawlwallError(
                f"the store went back to {latest.stamp}; publish a change or restart the job"
            )

    def _is_rested(self, service: str) -> bool:
        return self._clock() >= self._resting_until[service]

    @contextmanager
    def _trying(self, service: str) -> Iterator[None]:
        started = self._clock()
        try:
            yield
        except CrawlwallError as error:
            self._resting_until[service] = started + _REST * (self._clock() - started)
            self._report(service, str(error))
        else:
            self._report(service, None)

    def _report(self, subject: str, error: str | None) -> None:
        if error is None:
            self._errors.pop(subject, None)
        elif error != self._errors.get(subject):
            self._errors[subject] = error
            log.error("Rules %s stay in force: %s", self._version.stamp, error)
