"""Runs of the DAGs that scan, ingest and detect, from their start in Airflow to their end."""

import time
from collections.abc import Iterator
from itertools import islice

from benchmarks.airflow_api import AirflowApi, Run
from benchmarks.bench import Bench
from benchmarks.stack import new_home
from benchmarks.table import Figure
from benchmarks.topic import Filler
from benchmarks.waiting import eventually
from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.store.store import prepare_store
from crawlwall_cli.simulator.formats.details import Clock
from crawlwall_cli.simulator.formats.events import event
from crawlwall_cli.simulator.traffic import requests
from crawlwall_cli.stack.airflow import USER, Airflow
from crawlwall_cli.stack.kafka import Kafka
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.redis import Redis
from crawlwall_cli.stack.stack import Stack

SMALL = 10_000
_SCAN, _INGEST, _DETECT = "crawlwall_scan", "crawlwall_ingest", "crawlwall_detect"


def run(bench: Bench) -> Iterator[Figure]:
    """The traffic ends now. Its last events come in a run of their own, as on a usual day."""
    large, clock = max(bench.lines // 10, 1), Clock(0)
    logs = [bench.log(lines) for lines in (SMALL, large)]
    shift = int(1000 * time.time()) - max(r.time_ms for r in requests(large + SMALL, 0))
    moved = (r._replace(time_ms=r.time_ms + shift) for r in requests(large + SMALL, 0))
    events = (event(r, clock, n).encode() for n, r in enumerate(moved))
    with new_home(bench) as (settings, variables):
        airflow = Airflow(settings)
        services = [MySql(settings), Redis(settings), Kafka(settings), airflow]
        stack = Stack(settings.home, services, variables)
        try:
            stack.up(once_backed=lambda: prepare_store(settings))
            with AirflowApi().logged_in(airflow.url, USER, airflow.password) as user:
                # A run that is paused halfway would count the pause.
                eventually(lambda: user.runs(_INGEST, "scheduled"), every=1)[-1].ended()
                for dag in user.get("dags")["dags"]:
                    user.pause(dag["dag_id"], dag["dag_id"] not in (_SCAN, _DETECT))
                for log in logs:
                    with bench.scratch() as out:
                        scan = user.run(_SCAN, {"logs": [str(log.path)], "out": f"{out}/scan"})
                    yield _figure(scan, f"{log.lines:,} lines")
                filler = Filler(settings)
                for count in (large, SMALL):
                    filler.send(islice(events, count))
                    filler.flush()
                    ingest = _ingested(user)
                    yield _figure(ingest, f"{count:,} new events")
                    yield _figure(user.triggered_by(ingest), f"{count:,} new events")
        finally:
            stack.down()


def _ingested(user: AirflowApi) -> Run:
    """A scheduled run may fall due, and find the events before the one that is triggered."""
    earlier = {each.id for each in user.runs(_INGEST, "scheduled") if each.state == "success"}
    user.pause(_INGEST, False)
    runs = [user.run(_INGEST, {})]
    runs += (each for each in user.runs(_INGEST, "scheduled") if each.id not in earlier)
    user.pause(_INGEST)
    return next((each for each in runs if each.tasks["ingest"] == "success"), runs[0])


def _figure(done: Run, of: str) -> Figure:
    if done.state != "success" or "skipped" in done.tasks.values():
        raise CrawlwallError(f"{done.dag} did not do its work: {done.tasks}")
    return Figure(f"`{done.dag}`, {of}", done.seconds, "s")
