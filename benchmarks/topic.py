"""Filling a topic with the collector's events, packed and tagged as Flume sends them."""

from collections.abc import Iterable

from confluent_kafka import Producer

from crawlwall.kafka import client_config
from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings

_AS_FLUME = {"acks": "all", "compression.type": "lz4", "linger.ms": 20, "batch.size": 2**18}


class Filler:
    def __init__(self, settings: Settings, host: str = "web-1") -> None:
        self._topic = settings.kafka_topic
        self._headers: dict[str, str | bytes | None] = {"host": host, "category": "events"}
        self._failures: list[object] = []
        reports = {"log_level": 0, "delivery.report.only.error": True, "on_delivery": self._failed}
        self._producer = Producer({**client_config(settings), **_AS_FLUME, **reports})

    def send(self, lines: Iterable[bytes]) -> None:
        """Returns once they are queued."""
        for line in lines:
            while True:
                try:
                    self._producer.produce(self._topic, line, headers=self._headers)
                    break
                except BufferError:
                    self._producer.poll(0.02)

    def flush(self) -> None:
        if self._producer.flush(120) or self._failures:
            cause = self._failures[0] if self._failures else "it timed out"
            raise CrawlwallError(f"Kafka did not take every event: {cause}")

    def _failed(self, error: object, _: object) -> None:
        self._failures.append(error)
