import time

import pytest

from crawlwall.rules.notices import VERSION_KEY
from tests.local_stack import LocalStack
from tests.rules.deployment import deployed
from tests.rules.samples import filter_names

DAG = "crawlwall_rule_refresh"


@pytest.fixture
def site(mysql_url, redis_url):
    with deployed(mysql_url, redis_url) as deployment:
        yield deployment


def first_scheduled_state(stack):
    deadline = time.monotonic() + 300
    while True:
        runs = stack.get(f"dags/{DAG}/dagRuns?run_type=scheduled&order_by=id")["dag_runs"]
        if runs and runs[0]["state"] in ("success", "failed"):
            return runs[0]["state"]
        assert time.monotonic() < deadline, runs
        time.sleep(1)


def test_airflow_answers_the_flag_on_schedule_and_publishes_or_fails_on_demand(site, tmp_path):
    site.add_filter("flagged")
    site.raise_flag()
    with LocalStack(tmp_path, **site.environment).up() as stack:
        assert first_scheduled_state(stack) == "success"
        assert (site.store.version().author, site.flag) == ("NeedUpDateFilterRule", "false")

        site.add_filter("图片", "/(")
        refused = stack.run(DAG, {})
        assert (refused.state, refused.tries("refresh")) == ("failed", 1)
        assert "filters '图片': pattern: at character 2" in refused.log("refresh")
        assert site.store.version().number == 2

        site.sql("UPDATE filters SET pattern = '/😀' WHERE name = '图片'")
        assert stack.run(DAG, {}).state == "success"
        assert filter_names(site.current())[-2:] == ["flagged", "图片"]
        assert site.current().filters[-1].pattern == "/😀"
        assert (site.store.version().author, site.redis.get(VERSION_KEY)) == (stack.user, "3")
