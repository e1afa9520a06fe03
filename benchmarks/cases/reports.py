"""The daily reports of simulated traffic, and the import of a table of orders."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing

from sqlalchemy import func, select, text

from benchmarks.bench import CRAWLWALL, Bench
from benchmarks.process import measure
from benchmarks.stack import new_home
from benchmarks.table import Figure
from benchmarks.topic import Filler
from crawlwall.model.errors import CrawlwallError
from crawlwall.reports.daily.tables import traffic
from crawlwall.rules.files import Draft, load_preset
from crawlwall.rules.store.database import Database
from crawlwall.rules.store.store import RuleStore, prepare_store
from crawlwall_cli.simulator.formats.details import Clock
from crawlwall_cli.simulator.formats.events import event
from crawlwall_cli.simulator.traffic import START, requests
from crawlwall_cli.stack.kafka import Kafka
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.stack import Stack
from crawlwall_jobs.transfer import URLS

_DAY_MS = 86_400_000
_ORDERS = """
CREATE TABLE orders (id SERIAL PRIMARY KEY)
SELECT seq AS id, CONCAT('user', seq % 9973) AS login, 13800000000 + seq AS mobile,
    seq % 900 / 4 AS total, NOW() - INTERVAL seq SECOND AS made, 'paid' AS state
FROM seq_1_to_{:d}
"""
_IMPORT = {
    "connection": "shop",
    "table": "orders",
    "keep": ["total", "made", "state"],
    "time_zone": "UTC",
}


def run(bench: Bench) -> Iterator[Figure]:
    lines, orders, clock = bench.lines, bench.lines // 10, Clock(0)
    # The simulator's first day becomes the one before yesterday.
    shift = (int(1000 * (time.time() - START.timestamp())) // _DAY_MS - 2) * _DAY_MS
    moved = (r._replace(time_ms=r.time_ms + shift) for r in requests(lines, 0))
    with (
        new_home(bench) as (settings, variables),
        closing(Database.at(settings.database_url())) as ours,
    ):
        environment = bench.environment | variables
        environment[URLS] = json.dumps({"shop": settings.database_url()})
        stack = Stack(settings.home, [MySql(settings), Kafka(settings)])
        try:
            stack.up(once_backed=lambda: prepare_store(settings))
            with RuleStore(ours).editing() as editor:
                editor.take(Draft(load_preset("airline"), None), "bench", force=True)
            filler = Filler(settings)
            filler.send(event(r, clock, n).encode() for n, r in enumerate(moved))
            filler.flush()
            measure([CRAWLWALL, "lake", "ingest"], environment)
            reporting = measure([CRAWLWALL, "lake", "report"], environment)
            with ours.connect() as connection:
                reported = connection.scalar(select(func.sum(traffic.c.requests)))
                connection.execute(text(_ORDERS.format(orders)))
            copying = [
                sys.executable,
                "-m",
                "crawlwall_jobs.transfer",
                "--imports",
                json.dumps(_IMPORT),
            ]
            importing = measure(copying, environment)
        finally:
            stack.down()
    if reported != lines:
        raise CrawlwallError(f"{lines:,} events were sent, but {reported} were reported")
    yield Figure(f"reports: all of them, from {lines:,} requests", reporting.seconds, "s")
    yield Figure("reports: their peak memory", reporting.peak_bytes / 1e9, "GB")
    yield Figure(f"import: {orders:,} orders, masked and checked", importing.seconds, "s")
