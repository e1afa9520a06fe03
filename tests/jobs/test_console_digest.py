from contextlib import closing

import pytest

from crawlwall.decisions import sparing
from crawlwall.decisions.ledger import Ledger
from crawlwall.decisions.people import customers
from crawlwall.lake import run_history
from crawlwall.lake.tables import REQUESTS
from crawlwall.model.lines import Reason
from crawlwall.model.policies import Scope
from crawlwall.rules.store.database import Database
from crawlwall_jobs.console_digest import refresh
from tests.decisions.desk import HOUR, Desk, finding, now
from tests.lake.deployment import site_on
from tests.rows import event

BUYER, MEMBER, DECLINED, SPARED = (f"203.0.113.{n}" for n in range(1, 5))
REST = "window: 1m, slide: 10s, action: challenge, rules: [{indicator: requests, above: 9}]"
RULES = f"""
user_cookies: [user]
filters: [{{name: pay, pattern: /pay}}]
tags: [{{name: pay, group: step, value: payment, pattern: /pay}}]
policies:
  - {{name: fast, {REST}}}
  - {{name: swarm, scope: network, {REST}}}
  - {{name: herd, scope: group, {REST}}}
"""


@pytest.fixture
def site(request, tmp_path):
    with site_on(request, tmp_path) as site:
        yield site


def test_customers_among_the_observed_and_masked_examples_reach_mysql(site):
    with (
        closing(Ledger.open(site.settings)) as ledger,
        closing(Database.at(site.settings.database_url())) as database,
    ):
        desk = Desk(site.store, ledger)
        desk.publish(RULES)
        visits = [
            *({"client": client} for client in (BUYER, DECLINED)),
            *({"client": client, "cookie": "user=7"} for client in (MEMBER, SPARED)),
            {"client": BUYER, "target": "/pay"},
            {"client": DECLINED, "target": "/pay", "status": 402},
        ]
        site.topic.send(*(event(**each, site="shop", start=now()) for each in visits))
        site.topic.send(*[event(time="from ann@example.org")] * 7)
        site.ingest()
        (group,) = {row["group_key"] for row in site.rows(REQUESTS)} - {None}
        herd = finding(group, "herd").model_copy(update={"scope": Scope.GROUP})
        desk.record(
            *map(finding, (BUYER, MEMBER, DECLINED)), finding("203.0.113.0/24", "swarm"), herd
        )
        sparing.spare(ledger, {("shop", SPARED): now()}, "test")
        refresh(site.lake, database, site.settings)
        found = customers(ledger, "shop", now() - HOUR, 9)
        assert [(each.decision.key, each.paid, each.logged_in) for each in found] == [
            ("203.0.113.0/24", 1, 2),
            (group, 1, 1),
            (BUYER, 1, 0),
            (MEMBER, 0, 1),
        ]
        with database.connect() as connection:
            examples = run_history.examples(connection)
            assert run_history.awaiting_examples(connection, now() - HOUR) is None
    assert [each.reason for each in examples] == [Reason.UNRECOGNISED] * run_history.EXAMPLES
    assert "from " in examples[0].text
    assert "ann@" not in examples[0].text
