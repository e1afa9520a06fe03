"""Each page of the console, through Airflow's API server, with a million active decisions."""

import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
from sqlalchemy import text

from benchmarks import report_rows
from benchmarks.airflow_api import AirflowApi
from benchmarks.bench import Bench
from benchmarks.cases.ledger import fill
from benchmarks.console_routes import every_page
from benchmarks.stack import new_home
from benchmarks.table import Figure
from crawlwall.decisions import explain, switching
from crawlwall.decisions.ledger import Ledger
from crawlwall.decisions.rows import Selection
from crawlwall.lake.runs import open_runs
from crawlwall.model.ingest import Run
from crawlwall.model.lines import Reason
from crawlwall.model.quality import QualityResult, SourceProfile
from crawlwall.reports.daily import recent
from crawlwall_cli.stack.airflow import USER, Airflow
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.redis import Redis
from crawlwall_cli.stack.service import Program
from crawlwall_cli.stack.stack import Stack

_TRIES = 5
_PERIODS = 7 * 288
_SERVERS = 20
_OF_OBSERVED = ("/", "/decisions", "/observed", "/rules/modes/enforce")
_CUSTOMERS = """
    INSERT INTO ledger_people
    SELECT id, site, decided_at, 1, id % 300 = 0 FROM ledger_decisions WHERE id % 100 = 0
"""


class ApiServer(Airflow):
    """Without the scheduler, whose runs would take the cores."""

    parts = ("metadatabase",)

    def programs(self) -> list[Program]:
        return super().programs()[:1]


def run(bench: Bench) -> Iterator[Figure]:
    count = max(bench.lines // 10, 1)
    with new_home(bench) as (settings, variables):
        airflow = ApiServer(settings)
        stack = Stack(settings.home, [MySql(settings), Redis(settings), airflow], variables)
        try:
            stack.up()
            login = AirflowApi().logged_in(airflow.url, USER, airflow.password)
            with closing(Ledger.open(settings)) as ledger, login as user:
                fill(ledger, count)
                for path in [*every_page(), *fill_the_rest(ledger, count)]:
                    yield timed(user.api, path, f"{count:,} enforced decisions")
                switching.observe(ledger, "shop", [], "bench")
                for path in _OF_OBSERVED:
                    yield timed(user.api, path, f"{count:,} observed decisions")
        finally:
            stack.down()


def fill_the_rest(ledger: Ledger, count: int) -> list[str]:
    """A week of traffic and ingest runs, and a year of reports. Gives the pages that they add."""
    now = datetime.now(UTC)
    starts = [now - back * timedelta(minutes=5) for back in range(_PERIODS)]
    counts = dict.fromkeys(("people", "verified", "declared", "stopped", "peak_connections"), 90)
    periods = [
        {"site": "shop", "server": server, "start": start, "refused": 40, **counts}
        for start in starts
        for server in (recent.EVERY_SERVER, *(f"web{n}" for n in range(_SERVERS)))
    ]
    with ledger.reading() as connection:
        recent.add(connection, periods)
        connection.execute(text(_CUSTOMERS))
        report_rows.fill(connection, "shop", now.date())
    source = SourceProfile(source="web", format="events", lines=9, rejects={Reason.BAD_TIME: 1})
    with open_runs(ledger.settings) as runs:
        for start in starts:
            last = Run(topic="requests", started_at=start, sources=[source])
            runs.record(last)
            runs.judge(last, QualityResult(checks=[], problems=[]))
    [decision] = explain.active_decisions(ledger, Selection(), 1).newest
    return [
        "/?last=7d",
        f"/decisions?q={decision.key}",
        f"/decisions?q={decision.reference}",
        f"/decisions?show=all&after={count // 2}",
        "/quality?last=7d",
        f"/ingests/{last.id}",
        "/rules/try?url=/search",
    ]


def timed(client: httpx.Client, path: str, among: str) -> Figure:
    """The median, after a first request that compiles the page's templates."""
    seconds = []
    for _ in range(_TRIES + 1):
        started = time.perf_counter()
        client.get(f"/crawlwall{path}").raise_for_status()
        seconds.append(time.perf_counter() - started)
    return Figure(
        f"`{path[:40]}`, {among}", statistics.median(seconds[1:]) * 1000, "ms", at_most=500
    )
