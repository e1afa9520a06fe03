"""From a backlog of the collector's events in Kafka to the lake, beside a bare read of it."""

import csv
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice

from benchmarks.bench import CRAWLWALL, Bench
from benchmarks.process import Cost, measure
from benchmarks.stack import new_home
from benchmarks.table import Figure
from benchmarks.topic import Filler
from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.store.store import prepare_store
from crawlwall_cli.simulator.formats.details import Clock
from crawlwall_cli.simulator.formats.events import event
from crawlwall_cli.simulator.traffic import requests
from crawlwall_cli.stack.kafka import Kafka
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.stack import Stack

SMALL = 10_000

_BARE_READ = """
from crawlwall.lake.offsets import describe
from crawlwall.settings import load_settings
from crawlwall_jobs.ingest.reading import records_in
from crawlwall_jobs.session import spark_session

settings = load_settings()
with spark_session(settings, connectors=True) as spark:
    records_in(spark, describe(settings).held, settings).write.format("noop").mode("append").save()
"""
_COUNT = "SELECT count(*), count(DISTINCT request_id) FROM requests"


def run(bench: Bench) -> Iterator[Figure]:
    total, clock = bench.lines + SMALL, Clock(0)
    events = (event(r, clock, n).encode() for n, r in enumerate(requests(total, 0)))
    with new_home(bench) as (settings, variables):
        environment = bench.environment | variables
        stack = Stack(settings.home, [MySql(settings), Kafka(settings)])

        def ingest(count: int) -> Cost:
            filler.send(islice(events, count))
            filler.flush()
            return measure([CRAWLWALL, "lake", "ingest"], environment)

        try:
            stack.up(once_backed=lambda: prepare_store(settings))
            filler = Filler(settings)
            backlog = ingest(bench.lines)
            bare = measure([sys.executable, "-c", _BARE_READ], environment)
            small, idle = ingest(SMALL), ingest(0)
            counting = [str(CRAWLWALL), "lake", "sql", _COUNT]
            answer = subprocess.run(counting, env=environment, capture_output=True, text=True)
        finally:
            stack.down()
    if list(csv.reader(answer.stdout.splitlines()))[1:] != [[str(total)] * 2]:
        raise CrawlwallError(f"{total:,} events were sent, but: {answer.stdout}{answer.stderr}")
    backlog_of = f"ingest: a backlog of {bench.lines:,} events"
    yield Figure(backlog_of, bench.lines / backlog.seconds, "events/s", at_least=50_000)
    yield Figure("ingest: its peak memory", backlog.peak_bytes / 1e9, "GB")
    yield Figure("ingest: a bare Spark read of it", bench.lines / bare.seconds, "events/s")
    yield Figure(f"ingest: {SMALL:,} more events", small.seconds, "s")
    yield Figure("ingest: nothing new", idle.seconds, "s")
