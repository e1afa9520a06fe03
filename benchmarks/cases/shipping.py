"""From a line in an event file to the broker, through the stack's Flume."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from secrets import token_hex
from statistics import median, quantiles

import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, TopicPartition

from benchmarks.bench import Bench
from benchmarks.stack import new_home
from benchmarks.table import Figure
from crawlwall.kafka import client_config
from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings
from crawlwall_cli.stack.flume import Flume
from crawlwall_cli.stack.kafka import Kafka
from crawlwall_cli.stack.stack import Stack

_RATE = 1000
_SECONDS = 15
_BACKLOG = 200_000
_PAUSE_SECONDS = 1.37
"""Long enough for the sink to fall asleep, and no multiple of its sleep."""


def run(bench: Bench) -> Iterator[Figure]:
    with new_home(bench) as (settings, _):
        stack = Stack(settings.home, [Kafka(settings), Flume(settings)])
        try:
            stack.up()
            with closing(_reader(settings)) as reader:
                yield from _figures(settings.home / "events" / "events-1.jsonl", stack, reader)
        finally:
            stack.down()


def _figures(log: Path, stack: Stack, reader: Consumer) -> Iterator[Figure]:
    _write(log, _BACKLOG)
    stored = [message.timestamp()[1] for message in _read(reader, _BACKLOG)]
    yield Figure("shipping: a backlog", _BACKLOG * 1000 / (max(stored) - min(stored)), "lines/s")

    for lines, every, times, name in (
        (_RATE // 100, 0.01, _SECONDS * 100, f"at {_RATE:,} lines/s"),
        (1, _PAUSE_SECONDS, 12, "after a pause"),
    ):
        started, used = time.monotonic(), _cpu_seconds(stack)
        for turn in range(1, times + 1):
            time.sleep(max(started + turn * every - time.monotonic(), 0))
            _write(log, lines)
        share = (_cpu_seconds(stack) - used) / (time.monotonic() - started)
        delays = [
            message.timestamp()[1] / 1000 - float((message.value() or b"").split()[0])
            for message in _read(reader, lines * times)
        ]
        slow = quantiles(delays, n=20, method="inclusive")[-1]
        yield Figure(f"shipping {name}: median", median(delays), "s")
        yield Figure(f"shipping {name}: 95th percentile", slow, "s")
        yield Figure(f"shipping {name}: Flume and Kafka", share * 100, "% of a core")


def _write(log: Path, count: int) -> None:
    """Lines of an event's size, which start with the time."""
    text = "".join(f"{time.time()} {token_hex(40)} {'a' * 500}\n" for _ in range(count))
    with log.open("a") as file:
        file.write(text)


def _reader(settings: Settings) -> Consumer:
    topic = settings.kafka_topic
    reader = Consumer({**client_config(settings), "group.id": "-", "enable.auto.commit": False})
    partitions = reader.list_topics(topic, 60).topics[topic].partitions
    reader.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in partitions])
    return reader


def _read(reader: Consumer, count: int) -> list[Message]:
    messages = reader.consume(count, 120)
    if len(messages) != count or any(message.error() for message in messages):
        raise CrawlwallError(f"{len(messages):,} of {count:,} lines reached Kafka")
    return messages


def _cpu_seconds(stack: Stack) -> float:
    total = 0.0
    for process in stack.supervisor.processes():
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
