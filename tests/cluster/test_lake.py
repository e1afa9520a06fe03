"""Ingest, detect and the commands that tend the lake, against local mode."""

import json
import random
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from crawlwall.kafka import described
from crawlwall.lake.folder import Folder
from crawlwall.lake.lake import open_lake
from crawlwall.lake.runs import open_runs
from crawlwall.lake.tables import HISTORY, INDICATORS, QUARANTINE, REQUESTS
from crawlwall.model.ingest import Run
from crawlwall_jobs.detect.run import detect
from crawlwall_jobs.ingest import validate
from crawlwall_jobs.ingest.drain import drain
from tests.cluster.leaks import assert_no_secret_is_shown
from tests.cluster.sites import on_cluster, site
from tests.lake.deployment import Topic
from tests.rows import dicts, event

pytestmark = pytest.mark.cluster

RULES = """
name: long
filters:
  - {name: styles, pattern: '.*\\.css'}
tags:
  - {name: same, group: page, value: same, pattern: /same}
policies:
  - name: wide
    window: 16m
    slide: 4m
    rules: [{indicator: distinct_pages, above: 100}]
    action: block
  - name: one-page
    window: 16m
    slide: 4m
    rules: [{indicator: requests, above: 50}, {indicator: distinct_pages, below: 2}]
    threshold: 2
    action: challenge
  - name: busy-network
    scope: network
    window: 16m
    slide: 4m
    rules: [{indicator: requests, above: 4000}]
    action: throttle
"""
WIDE, NARROW = "198.51.100.1", "192.0.2.1"
TABLES = {REQUESTS: 6210, QUARANTINE: 12, INDICATORS: 1000, HISTORY: 1}
"""The fewest rows that each should have."""


def traffic():
    """Four minutes, so long ago that a window has closed. With copies, rejects and addresses."""
    chance, start = random.Random(5), datetime.now(UTC) - timedelta(minutes=9)
    targets = ("/{}", "/{}", "/{}", "/{}.css", "/join?mail=ann{}@example.org")
    visits = [
        (chance.choice(targets).format(n), f"203.0.113.{n % 250}", n / 25) for n in range(6000)
    ]
    visits += [(f"/{n}", WIDE, n + 0.01) for n in range(150)]
    visits += [("/same", NARROW, n / 10) for n in range(60)]
    lines = [event(to, client=client, second=at, start=start) for to, client, at in visits]
    lines += [*lines[::100], *(f"no request from bob{n}@example.org" for n in range(12))]
    chance.shuffle(lines)
    return lines


def contents(spark, settings):
    with open_lake(spark, settings) as lake:
        frames = {table: lake.read(table).drop("stored_at") for table in TABLES}
        return {
            table: sorted(json.dumps(row, default=str, sort_keys=True) for row in dicts(frame))
            for table, frame in frames.items()
        }


@pytest.fixture(scope="module")
def local(request, standalone, spark, kafka_settings, tmp_path_factory):
    topic, lines = Topic(described(kafka_settings)), traffic()
    for partition in (0, 1):
        topic.send(*lines[partition::2], partition=partition)
    folder = tmp_path_factory.mktemp("local")
    with site(request, RULES, topic.settings, folder, str(folder / "lake")) as here:
        settings = here.settings
        with open_runs(settings) as runs, open_lake(spark, settings) as lake:
            drain(lake, runs, Run(topic=topic.name), settings)
        validate(settings)
        detect(spark, settings)
        found = SimpleNamespace(
            kafka=topic.settings, tables=contents(spark, settings), decisions=here.decisions()
        )
    assert all(len(found.tables[table]) >= rows for table, rows in TABLES.items())
    assert found.decisions.keys() == {WIDE, NARROW, "203.0.113.0/24"}
    return found


def assert_as_in_local_mode(spark, there, local):
    for table, rows in contents(spark, there.settings).items():
        assert rows == local.tables[table], table.name
    assert there.decisions() == local.decisions


def test_results_are_those_of_local_mode_when_a_worker_is_killed_in_each_job(
    request, cluster, local, spark
):
    with on_cluster(request, RULES, local.kafka) as there:
        lake = there.settings.lake_url
        ingest = cluster.crawlwall(there.variables, "lake", "ingest")
        requests = Folder(spark, f"{lake}/requests")
        ingest.until(lambda: "data" in requests.names())
        cluster.kill_a_worker()
        assert "A worker was lost" in ingest.finished()
        assert_no_secret_is_shown(cluster, there)

        cluster.replace_lost_workers()
        job, tables = cluster.submit(there.variables, "detect/__main__.py"), Folder(spark, lake)
        job.until(lambda: "indicators" in tables.names())
        cluster.kill_a_worker()
        assert "3 new decisions" in job.finished()
        assert "SparkListenerExecutorRemoved" in cluster.last_events()
        assert_as_in_local_mode(spark, there, local)


def test_results_are_those_of_local_mode_and_the_lake_can_be_tended(request, cluster, local, spark):
    routed = Topic(local.kafka)
    with on_cluster(request, RULES, local.kafka) as there:
        routes = {"CRAWLWALL_LAKE_ROUTES": json.dumps({"page": routed.name})}
        cluster.crawlwall(there.variables | routes, "lake", "ingest").finished()
        assert len(routed.received()) == 60
        assert_no_secret_is_shown(cluster, there)
        cluster.submit(there.variables, "detect/__main__.py").finished()
        assert_as_in_local_mode(spark, there, local)

        said = cluster.crawlwall(there.variables, "lake", "maintain").finished()
        assert "Copied 3 new or changed decisions" in said
        cluster.crawlwall(there.variables, "erase", WIDE, "--apply").finished()
        others = [row for row in local.tables[REQUESTS] if WIDE not in row]
        assert contents(spark, there.settings)[REQUESTS] == others
        assert there.decisions().keys() == local.decisions.keys() - {WIDE}
