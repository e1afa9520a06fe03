from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import text

from crawlwall.cleaning.again import cleaned_again
from crawlwall.lake.tables import REQUESTS
from crawlwall.model.backtest import Backtest
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.quality import QualityResult
from crawlwall.rules.backtests import Backtests
from crawlwall.rules.drafts import Working
from crawlwall.rules.files import Draft
from crawlwall.rules.store.database import Database
from crawlwall_jobs import lake_backtest
from crawlwall_jobs.lake_backtest import backtest
from tests.lake.deployment import site_on
from tests.rows import dicts, event
from tests.rules.samples import rules_of

API, REFUSED, ALLOWED, PARTNER = (f"203.0.113.{n}" for n in range(1, 5))
SHARED = """
policies:
  - {name: fast, window: 1m, slide: 1m, action: block, rules: [{indicator: requests, above: 9}]}
exemptions:
  - {name: partner, reason: r, header: X-Key, secret: hush}
"""
BEFORE = (
    SHARED
    + f"""  - {{name: one, reason: r, ranges: [{ALLOWED}, 10.0.0.1]}}
filters: [{{name: api, pattern: '/api/.*'}}]
"""
)
AFTER = SHARED + "filters: [{name: feed, pattern: '/feed/.*'}]"


@pytest.fixture(scope="module")
def site(request, tmp_path_factory):
    """Each client sends 40 requests in as many seconds, two hours ago."""
    start = (datetime.now(UTC) - timedelta(hours=2)).replace(second=0)
    visitors = [
        {"client": API, "target": "/api/x"},
        {"client": REFUSED, "target": "/feed/x", "action": "block"},
        {"client": ALLOWED},
        {"client": "10.0.0.1"},
        {"client": PARTNER, "exempt": True},
    ]
    with site_on(request, tmp_path_factory.mktemp("lake")) as site:
        site.store.take(Draft(rules_of(BEFORE)), force=True)
        site.topic.send(*(event(**v, start=start, second=n) for v in visitors for n in range(40)))
        site.ingest()
        for run in site.runs.unjudged():
            site.runs.judge(run, QualityResult(checks=[], problems=[]))
        with closing(Database.at(site.settings.database_url())) as database:
            site.backtests = Backtests(database)
            yield site


def ask(site, hours):
    draft = Working(site.store.store.version(), 2, rules_of(BEFORE), rules_of(AFTER))
    return site.backtests.ask("ann", draft, hours)


def test_a_draft_is_replayed_with_its_own_filters_and_exemptions(spark, site):
    name = ask(site, 3)
    backtest(spark, site.settings, name)
    result = Backtest.model_validate_json(site.backtests.get(name).result)
    changed = {change: {row.key for row in each.worst} for change, each in result.changes.items()}
    assert changed == {"newly stopped": {API, ALLOWED}, "released": {REFUSED}}


def test_no_erasure_can_start_from_the_replay_until_its_result_is_stored(spark, site, monkeypatch):
    free = []

    def look(*_, **__):
        with closing(Database.at(site.settings.database_url())) as other, other.connect() as asking:
            unheld = asking.execute(text("SELECT id FROM erasure_lock FOR UPDATE SKIP LOCKED"))
            free.append(bool(unheld.all()))
        return SimpleNamespace(model_dump_json=str)

    monkeypatch.setattr(lake_backtest, "compare", look)
    monkeypatch.setattr(Backtests, "finish", look)
    look()
    backtest(spark, site.settings, ask(site, 3))
    assert free == [True, False, False]


def test_a_time_without_requests_is_said_so(spark, site):
    name = ask(site, 1)
    with pytest.raises(CrawlwallError):
        backtest(spark, site.settings, name)
    assert "no request of the last 1 hour" in site.backtests.get(name).failure


def test_cleaning_again_under_the_same_rules_changes_nothing_but_the_action(site):
    rules, stored = rules_of(BEFORE), site.lake.read(REQUESTS)
    again = cleaned_again(stored, rules, rules, ()).drop("action")
    assert dicts(again.orderBy("request_id")) == dicts(stored[again.columns].orderBy("request_id"))
