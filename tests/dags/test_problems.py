import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from crawlwall.decisions.edges import SYNC_KEY
from crawlwall.decisions.ledger import Ledger
from crawlwall.decisions.redis_copy import EDGES
from crawlwall.decisions.switching import enforce
from crawlwall.health import LIVE_KEY, LiveStatus, report
from crawlwall.model.findings import Finding
from crawlwall.model.ingest import Incident, Run
from crawlwall.model.quality import Problem
from crawlwall.rules.sources import from_store
from crawlwall.settings import LOOPBACK, Settings
from crawlwall_dags.support.problems import Counters, of_collectors, of_enforcement, of_ingest
from tests.rules.deployment import dead_port, deployed


@pytest.fixture(scope="module")
def deployment(mysql_url, redis_url):
    with deployed(mysql_url, redis_url) as deployment:
        yield deployment


@pytest.fixture
def site(deployment):
    """All is well."""
    deployment.redis.delete(EDGES)
    deployment.redis.set(SYNC_KEY, 1)
    live(deployment)
    nginx(deployment)
    yield deployment
    deployment.redis.delete(EDGES, SYNC_KEY, LIVE_KEY)


def live(site, **figures):
    report(site.redis, LiveStatus(reported_at=datetime.now(UTC), rule_set="v1", **figures))


def nginx(site, name="web1", age=0, **figures):
    site.redis.hset(EDGES, name, json.dumps({"synced_at": (time.time() - age) * 1000, **figures}))


def found(site):
    return of_enforcement(site.settings, Counters({}))


def test_a_little_lag_a_switched_off_nginx_and_a_retired_one_are_no_problems(site):
    live(site, lag_seconds=60)
    nginx(site, off=True)
    nginx(site, "old", age=86_401)
    assert found(site) == {}


def test_the_live_jobs_lag_errors_and_withheld_sources_are_each_a_problem(site):
    failure = Problem(source="web1/app", check="lines_parsed", message="Bad.", closes_gate=True)
    live(site, lag_seconds=61, lag_events=9000, errors=["MySQL is down."], withheld=[failure])
    assert sorted(found(site).values()) == [
        "The live job is 61 s behind, with 9,000 messages waiting.",
        "The live job reports: MySQL is down.",
        "Withholding the decisions of web1/app: Bad.",
    ]


def test_a_missing_live_job_and_sync_are_problems(site):
    site.redis.delete(LIVE_KEY, SYNC_KEY)
    assert set(found(site)) == {"live", "sync"}


def test_each_nginx_is_judged_by_itself(site):
    nginx(site, "stale", age=90)
    nginx(site, "full", overflow=3)
    nginx(site, "faulty", errors=1)
    assert set(found(site)) == {"age stale", "overflow full", "errors faulty"}


def test_only_a_rise_in_dropped_events_is_news_also_after_a_restart(site):
    known, told = {}, []
    for count in (0, 5, 5, 8, 2, 0, 2):
        nginx(site, dropped_events=count)
        counters = Counters(known)
        told.append(of_collectors(site.settings, counters).get("dropped web1", "")[30:38])
        known = counters.now
    assert told == ["", "5 events", "", "3 events", "2 events", "", "2 events"]


def test_servers_that_are_down_are_problems_and_show_no_password():
    with dead_port() as port:
        login = f"ops:hunter2hunter2@{LOOPBACK}:{port}"
        settings = Settings(mysql_url=f"mysql://{login}/x", redis_url=f"redis://{login}/0")
        problems = of_enforcement(settings, Counters({}))
        assert set(of_collectors(settings, Counters({}))) == {"redis"}
    assert set(problems) == {"mysql", "redis"}
    assert "hunter2" not in str(problems)


def test_each_loss_of_offsets_is_a_problem_of_its_own():
    incidents = [Incident(message="5 left."), Incident(message="New partition.", is_loss=False)]
    runs = [Run(topic="events", incidents=incidents) for _ in range(2)]
    assert list(of_ingest([*runs, runs[0]]).values()) == ["events: 5 left."] * 2


def test_a_tripped_breaker_is_a_problem(site):
    now = datetime.now(UTC)
    findings = [
        Finding(
            site="shop",
            scope="client",
            key=f"198.51.100.{n}",
            policy="slow-crawl",
            window_start=now - timedelta(hours=1),
            window_end=now,
            found_at=now,
            score=1,
            reason="Too many.",
            evidence=(),
        )
        for n in range(50)
    ]
    rules = from_store(site.store, "current")

    with closing(Ledger.open(site.settings)) as ledger:
        enforce(ledger, "shop", author="ann", why="a test")
        ledger.record(findings, rules, origin="scheduled", clients={"shop": 60})
    assert "holds back 50 decisions on shop" in found(site)["breaker shop"]
