"""The live job under 20,000 events/s from a million clients, until its windows have been full."""

import math
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from random import Random
from statistics import mean
from threading import Event
from typing import NamedTuple

import psutil
from confluent_kafka import Producer

from benchmarks.bench import Bench
from benchmarks.process import memory_samples
from benchmarks.stack import new_home
from benchmarks.table import Figure
from crawlwall.decisions.ledger import Ledger
from crawlwall.health import connect, live_status
from crawlwall.kafka import client_config
from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.store.store import prepare_store
from crawlwall.settings import Settings
from crawlwall_cli.simulator.formats.events import event
from crawlwall_cli.simulator.traffic import requests
from crawlwall_cli.simulator.visitors import KINDS
from crawlwall_cli.stack.kafka import Kafka
from crawlwall_cli.stack.live import Live
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.redis import Redis
from crawlwall_cli.stack.stack import Stack

RATE = 20_500
CLIENTS = 1_050_000
_ROUND = 200_000
_TICK = 500
_CAUGHT_UP_SECONDS = 15
_VARYING = re.compile(r'"id":"\w+","time":\d+(.*?"peer":)"[^"]+"')


class _Reading(NamedTuple):
    at: float
    events: int
    lag_seconds: float
    batch_seconds: float
    resident: int


def run(bench: Bench) -> Iterator[Figure]:
    """At full size ten minutes, of which the default rules take seven to fill their windows."""
    seconds = max(bench.lines * 6 // 100_000, 30)
    with new_home(bench) as (settings, variables), ThreadPoolExecutor(1) as thread:
        services = [kind(settings) for kind in (MySql, Redis, Kafka, Live)]
        stack, stop = Stack(settings.home, services, variables), Event()
        templates = _templates()
        try:
            stack.up(once_backed=lambda: prepare_store(settings))
            sending = thread.submit(_send, settings, templates, stop)
            job = next(filter(is_the_job, stack.supervisor.processes()))
            readings = _watch(settings, job, seconds)
            job.kill()
            back, caught_up = _recovery(settings)
            stop.set()
            clients = sending.result()
            with closing(Ledger.open(settings)) as ledger:
                decisions = sum(1 for _ in ledger.changed_since())
        finally:
            stop.set()
            stack.down()
    fifth = len(readings) // 5
    early, late = readings[fifth : 2 * fifth], readings[-fifth:]
    full = readings[-len(readings) * 3 // 10 :]
    rate = (readings[-1].events - early[0].events) / (readings[-1].at - early[0].at)
    memory = [reading.resident / 1e9 for reading in full]
    yield Figure("live: judged", rate, "events/s", at_least=20_000)
    yield Figure("live: distinct clients", clients, "clients", at_least=1_000_000)
    yield Figure("live: decisions made", decisions, "decisions", at_least=1)
    yield Figure("live: mean lag, second fifth", mean(r.lag_seconds for r in early), "s")
    yield Figure("live: mean lag, last fifth", mean(r.lag_seconds for r in late), "s")
    yield Figure(
        "live: longest lag, windows full", max(r.lag_seconds for r in full), "s", at_most=30
    )
    yield Figure("live: a batch, last fifth", mean(r.batch_seconds for r in late), "s")
    yield Figure("live: peak memory", max(r.resident for r in readings) / 1e9, "GB", at_most=6)
    yield Figure("live: growth, windows full", memory[-1] - memory[0], "GB", at_most=0.1)
    yield Figure("live: judging again after kill -9", back, "s", at_most=60)
    yield Figure("live: caught up after kill -9", caught_up, "s", at_most=600)


def is_the_job(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.cmdline()[-1:] == ["live"]
    return False


def _templates() -> list[tuple[bytes, int | None]]:
    """Simulated events with gaps for an id, a time and a client, and which crawler sent each."""
    crawlers: dict[str, int] = {}
    return [
        (
            _VARYING.sub(r'"id":"%032x","time":%d\1"%b"', text.replace("%", "%%"), 1).encode(),
            crawlers.setdefault(r.client, len(crawlers)) if KINDS[r.kind].is_crawler else None,
        )
        for r in requests(_ROUND)
        for text in [event(r, None, 0)]  # type: ignore[arg-type]
    ]


def _send(settings: Settings, templates: list[tuple[bytes, int | None]], stop: Event) -> int:
    """Each of the people's requests comes from a random client, and each round has new crawlers."""
    producer = Producer({**client_config(settings), "linger.ms": 50, "compression.type": "lz4"})
    random, seen, started = Random(0), bytearray(CLIENTS), time.monotonic()
    for first in count(0, _TICK):
        if stop.wait(started + first / RATE - time.monotonic()):
            break
        now = int(time.time() * 1000)
        for number in range(first, first + _TICK):
            rounds, place = divmod(number, _ROUND)
            template, crawler = templates[place]
            if crawler is None:
                seen[host := int(random.random() * CLIENTS)] = 1
                client = b"240.%d.%d.%d" % (host >> 16, host >> 8 & 255, host & 255)
            else:
                client = b"241.%d.%d.%d" % (rounds & 255, crawler >> 8 & 255, crawler & 255)
            producer.produce(settings.kafka_topic, template % (number, now, client))
        producer.poll(0)
    producer.flush(30)
    return sum(seen)


def _watch(settings: Settings, job: psutil.Process, seconds: int) -> list[_Reading]:
    readings, samples = [], memory_samples(job)
    with connect(settings, 5) as redis:
        for _ in range(seconds):
            time.sleep(1)
            status = live_status(redis)
            if not status or not job.is_running() or status.errors or status.withheld:
                raise CrawlwallError(f"the live job failed: {status}")
            figures = (status.events, status.lag_seconds, status.batch_seconds)
            readings.append(_Reading(status.reported_at.timestamp(), *figures, next(samples)))
    return readings


def _recovery(settings: Settings) -> tuple[float, float]:
    """Seconds until it judges again, and until it has caught up. Infinite after ten minutes."""
    killed, back = time.time(), math.inf
    with connect(settings, 5) as redis:
        while (now := time.time()) < killed + 600:
            time.sleep(0.5)
            status = live_status(redis)
            if status and status.ready and status.reported_at.timestamp() > killed + 1:
                back = min(back, now - killed)
                if status.lag_seconds < _CAUGHT_UP_SECONDS:
                    return back, now - killed
    return back, math.inf
