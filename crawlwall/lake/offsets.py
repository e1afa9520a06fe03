"""Which offsets to read next, whatever has happened to the topic since the last time."""

import logging
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from crawlwall.kafka import client_config, servers
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.ingest import Incident, Position
from crawlwall.model.text import counted
from crawlwall.settings import Settings

_TIMEOUT = 20
_NO_ID = "A" * 22
"""What brokers before Kafka 2.8 answer."""


class Topic(NamedTuple):
    id: str | None
    held: dict[int, range]
    """The offsets in each partition."""

    @property
    def end(self) -> Position:
        return Position(topic_id=self.id, offsets={n: held.stop for n, held in self.held.items()})


def describe(settings: Settings) -> Topic:
    """It takes only the rights that reading does."""
    from confluent_kafka import IsolationLevel, KafkaException, TopicCollection, TopicPartition
    from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

    name, admin, specs = settings.kafka_topic, None, cast(Any, OffsetSpec)
    errors: list[Any] = []
    config: dict[str, Any] = {**client_config(settings), "error_cb": errors.append}
    try:
        admin = AdminClient(config, logger=logging.Logger("kafka", logging.CRITICAL + 1))
        asked = admin.describe_topics(TopicCollection([name]), request_timeout=_TIMEOUT)
        found = asked[name].result()
        answers = [
            admin.list_offsets(
                {TopicPartition(name, partition.id): spec for partition in found.partitions},
                isolation_level=IsolationLevel.READ_COMMITTED,
                request_timeout=_TIMEOUT,
            )
            for spec in (specs.earliest(), specs.latest())
        ]
        starts, ends = (
            {where.partition: answer.result().offset for where, answer in each.items()}
            for each in answers
        )
    except KafkaException as error:
        if admin is not None:
            admin.poll(0)
        cause = (errors[0] if errors else error.args[0]).str()
        raise CrawlwallError(f"Kafka at {servers(settings)}, topic {name}: {cause}") from None
    topic_id = str(found.topic_id)
    held = {n: range(starts[n], max(ends[n], starts[n])) for n in sorted(ends)}
    return Topic(None if topic_id == _NO_ID else topic_id, held)


def unread(position: Position | None, topic: Topic) -> tuple[dict[int, range], list[Incident]]:
    """For every partition, the offsets that the lake lacks and Kafka has."""
    if position is None:
        return dict(topic.held), []
    incidents, offsets = [], position.offsets
    replaced = position.topic_id and topic.id and position.topic_id != topic.id
    if replaced or offsets.keys() - topic.held.keys():
        message = (
            "The topic was deleted and created again. Whatever the old one held after the last "
            "run is lost; the new one is read from its start."
        )
        incidents.append(Incident(message=message))
        offsets = dict.fromkeys(topic.held, 0)
    ranges = {}
    for partition, held in topic.held.items():
        start = offsets.get(partition, 0)
        if partition not in offsets:
            message = f"Partition {partition} is new, and is read from its start."
            incidents.append(Incident(message=message, is_loss=False))
        if start > held.stop:
            message = (
                f"Partition {partition} ends at offset {held.stop:,}, but the lake has read up to "
                f"{start:,}: Kafka lost its tail. It is read again from its start, so lines "
                "without an id may be stored twice."
            )
            incidents.append(Incident(message=message))
            start = held.start
        elif start < held.start:
            incidents.append(expired(partition, range(start, held.start)))
        ranges[partition] = range(max(start, held.start), held.stop)
    return ranges, incidents


def expired(partition: int, offsets: range) -> Incident:
    return Incident(
        message=f"Partition {partition}: {counted(len(offsets), 'message')} at offsets "
        f"{offsets.start:,} to {offsets.stop - 1:,} left Kafka unread."
    )


def first_part(ranges: Mapping[int, range], most: int) -> dict[int, range]:
    """Equal parts of about `most` at most, so that the last is no remnant.

    Each partition gives the same share, which keeps a part's requests close in time.
    """
    parts = max(-(-sum(map(len, ranges.values())) // most), 1)
    return {n: offsets[: -(-len(offsets) // parts)] for n, offsets in ranges.items()}
