"""Prometheus metrics, read from MySQL and Redis when they are asked for."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.registry import Collector
from pydantic import ValidationError

from crawlwall.decisions import breaker, rows, sparing
from crawlwall.decisions.edges import edges
from crawlwall.decisions.store import LedgerStore, moment
from crawlwall.decisions.sync import Sync
from crawlwall.health import live_status
from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.redis_client import asking
from crawlwall.settings import LOOPBACK

_OF_EDGES = {
    "sync_age_seconds": ("age_seconds", "Since this nginx last synced"),
    "entries": ("entries", "Decisions and spared clients that it holds"),
    "overflow": ("overflow", "Decisions that did not fit in its memory"),
    "dropped_events": ("dropped_events", "Events that it could not write"),
    "errors": ("errors", "Errors in its Lua"),
    "challenges_served": ("challenges_served", "Challenge pages that it sent"),
    "challenges_passed": ("challenges_passed", "Different passes that it was shown"),
    "off": ("off", "Its local switch is off"),
}

log = logging.getLogger(__name__)


class Metrics(Collector):
    def __init__(self, ledger: LedgerStore, sync: Sync) -> None:
        self._ledger, self._sync = ledger, sync
        self._serving = self._warned = False

    def serve(self) -> None:
        """Call it again while the port is taken: a second sync waits for the first to end."""
        if self._serving:
            return
        registry, port = CollectorRegistry(), self._ledger.settings.metrics_port
        registry.register(self)
        try:
            start_http_server(port, LOOPBACK, registry)
        except OSError as error:
            if not self._warned:
                log.warning("No metrics until port %d is free (metrics_port): %s", port, error)
            self._warned = True
        else:
            self._serving = True
            log.info("Metrics at http://%s:%d/metrics", LOOPBACK, port)

    def collect(self) -> Iterator[Metric]:
        up = {"mysql": False, "redis": False}
        for service, read in (("mysql", self._of_ledger), ("redis", self._of_redis)):
            with suppress(CrawlwallError, ValidationError):
                yield from list(read())
                up[service] = True
        yield _gauge("service_up", "It answered this scrape", up, "service")
        yield _gauge(
            "synced_timestamp_seconds", "When Redis last equalled the ledger", self._sync.synced_at
        )

    def _of_ledger(self) -> Iterator[Metric]:
        now = moment()
        with self._ledger.reading() as connection:
            version = self._ledger.in_force(connection).version
            active = rows.counts(connection, rows.Selection(), now)
            trips = breaker.tripped(connection, now)
            spared = sparing.count(connection, now)
        yield _gauge("rule_version", "The rule store's current version", version.number)
        yield _gauge("decisions", "Active decisions", active, "state")
        yield _gauge("spared_clients", "Clients that no group's decision touches", spared, "site")
        yield _gauge("breaker_tripped", "Sites on which the breaker is tripped", len(trips))
        yield _gauge("breaker_held", "Decisions that it holds back", dict(trips), "site")

    def _of_redis(self) -> Iterator[Metric]:
        with asking(self._ledger.redis) as redis:
            live, servers = live_status(redis), edges(redis)
        yield _gauge("live_up", "The live job reports", bool(live))
        if live:
            yield _gauge("live_lag_events", "Messages not judged yet", live.lag_events)
            yield _gauge("live_lag_seconds", "How long the oldest has waited", live.lag_seconds)
            yield _gauge("live_batch_seconds", "The last batch's time", live.batch_seconds)
            yield _gauge("live_batch_events", "The last batch's size", live.batch_events)
            yield _gauge("live_withheld", "Failures of the quality gate", len(live.withheld))
            yield _gauge("live_errors", "What is wrong now", len(live.errors))
            yield _gauge("live_rules", "The rules that it uses", {live.rule_set: 1}, "version")
        for name, (field, meaning) in _OF_EDGES.items():
            values = {server: getattr(edge, field) for server, edge in servers.items()}
            yield _gauge(f"edge_{name}", meaning, values, "server")


def _gauge(name: str, meaning: str, values: float | Mapping[Any, float], label: str = "") -> Metric:
    metric = Metric(f"crawlwall_{name}", meaning, "gauge")
    for text, value in values.items() if isinstance(values, Mapping) else [("", values)]:
        metric.add_sample(metric.name, {label: str(text)} if label else {}, float(value))
    return metric
