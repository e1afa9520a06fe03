from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import make_url

from crawlwall.decisions import manual
from crawlwall.decisions.ledger import Ledger
from crawlwall.model.durations import epoch_ms
from crawlwall.rules.redis_client import redis_at
from crawlwall.rules.store.database import Database, OutageError
from crawlwall.settings import LOOPBACK, Settings
from tests.decisions.desk import CRAWLER, HOUR, MINUTE, OTHER, RULES, crowd, finding, now
from tests.rules.deployment import dead_port

KEY = ("shop", "client", CRAWLER)


def test_a_client_found_in_every_batch_is_one_decision_and_one_entry(desk):
    desk.enforce()
    found = finding(samples=[{"time": now(), "target": "/é🕷"}])

    [made] = desk.record(found, found, finding(policy="mild", at=found.found_at))

    assert desk.record(found) == desk.record(finding()) == []
    assert list(desk.ledger.changed_since()) == [made]
    assert (made.samples, made.evidence, made.rule_set) == (found.samples, found.evidence, "v2")
    until = epoch_ms(made.decided_at + HOUR)
    assert desk.entries() == {f"shop client {CRAWLER}": ["block", str(until), made.reference]}
    assert desk.redis.pexpiretime(f"crawlwall:1:d:shop client {CRAWLER}") == until


def test_jobs_that_offer_the_same_findings_at_once_make_each_decision_once(desk):
    desk.enforce()
    findings, rules = crowd(60), desk.rules

    def job(order):
        with closing(Ledger.open(desk.site.settings)) as ledger:
            batches = [findings[n : n + 6] for n in range(0, 60, 6)][::order]
            return [d for some in batches for d in desk.record(*some, rules=rules, ledger=ledger)]

    with ThreadPoolExecutor() as pool:
        made = [decision for some in pool.map(job, [1, -1, 1]) for decision in some]

    desk.sync.step()
    assert sorted(d.key for d in made) == sorted(desk.stopped()) == sorted(f.key for f in findings)


def test_a_repeater_is_stopped_for_longer_but_not_after_a_lift(desk):
    desk.enforce()

    def hours(at):
        [made] = desk.record(finding(at=at), at=at)
        return (made.until - made.decided_at) / HOUR

    assert [hours(now() - n * HOUR) for n in (50, 6, 4.5, 1)] == [1, 1, 2, 4]
    manual.unblock(desk.ledger, CRAWLER, None, "ann", "")
    assert hours(now() + MINUTE) == 1


def test_evidence_from_before_a_lift_cannot_block_again(desk):
    desk.enforce()
    desk.record(finding())
    manual.unblock(desk.ledger, CRAWLER, None, "ann", "")

    assert desk.record(finding(), finding(policy="slow"), finding(policy="mild")) == []
    assert desk.stopped() == {}
    assert desk.record(finding(start=now()))


def test_an_observed_decision_neither_shadows_nor_lengthens_an_enforced_one(desk):
    desk.enforce("mild")
    [observed] = desk.record(finding())
    assert (observed.state, desk.stopped()) == ("observed", {})
    assert desk.ledger.spent([KEY], desk.rules) == {}

    [enforced] = desk.record(finding(policy="mild"))

    assert (enforced.repeats, desk.stopped()) == (0, {CRAWLER: "throttle"})
    assert desk.ledger.spent([KEY, ("shop", "client", OTHER)], desk.rules) == {KEY: enforced.until}


def test_while_all_observe_a_decision_spends_evidence_as_in_a_scan(desk):
    [made] = desk.record(finding())
    assert desk.record(finding(policy="mild")) == []
    assert desk.ledger.spent([KEY], desk.rules) == {KEY: made.until}


def test_a_finding_that_was_observed_is_not_decided_again_once_its_policy_enforces(desk):
    desk.publish(RULES.replace("duration: 1h", "duration: 1s"))
    found = finding(at=now() - MINUTE)
    assert desk.record(found, at=found.found_at)
    desk.enforce()
    assert desk.record(found) == []


def test_a_scheduled_finding_that_comes_late_leaves_the_live_decision_as_it_is(desk):
    desk.enforce()
    [live] = desk.record(finding(policy="mild"))
    assert desk.record(finding(policy="slow", at=now() - 9 * MINUTE), origin="scheduled") == []
    assert list(desk.ledger.changed_since()) == [live]


def test_stale_and_future_evidence_stops_nobody(desk):
    desk.enforce()
    ages = {"fast": (-61, -60, 300, 301), "slow": (-61, -60, 1800, 1801)}
    at = now()
    findings = [
        finding(f"198.18.{len(ages[policy]) + (policy == 'slow')}.{n}", policy, at=at - age)
        for policy in ages
        for n, age in enumerate(timedelta(seconds=seconds) for seconds in ages[policy])
    ]
    assert [made.key[-1] for made in desk.record(*findings, at=at)] == ["1", "2", "1", "2"]


def test_shielded_and_exempt_keys_and_names_are_never_decided_on(desk):
    desk.enforce(site="*")
    known_to_the_job = desk.rules
    manual.allow(desk.ledger, "203.0.113.0/24", None, "shop", "ann", "")
    spared = [CRAWLER, "10.1.2.3", "104.16.0.1", "66.249.66.1", "fe80::/64", "crawl.example"]
    findings = [*map(finding, spared), finding("203.0.113.0/24", "swarm"), finding(site="blog")]

    made = desk.record(*findings, rules=known_to_the_job)

    assert [(each.site, each.key) for each in made] == [("blog", CRAWLER)]


def test_a_host_that_a_visitor_made_up_cannot_reach_other_sites_or_entries(desk):
    desk.enforce(site="*")
    hosts = ["*", f"shop client {OTHER}", "a\nb", "x" * 300, ""]
    clients = dict.fromkeys(hosts, 1)
    findings = [finding(site=host) for host in hosts]
    assert desk.ledger.record(findings, desk.rules, origin="live", clients=clients) == []


def test_a_run_under_rules_that_were_replaced_meanwhile_counts_only_where_they_agree(desk):
    old = desk.rules
    desk.publish(RULES.replace("duration: 1h", "duration: 1m"))
    made = desk.record(finding(), finding(OTHER, "mild"), rules=old)
    assert [each.policy for each in made] == ["mild"]
    desk.publish(RULES + "filters: [{name: pings, pattern: /ping}]")
    assert desk.record(finding(), rules=old) == []


def test_changes_are_read_once_from_a_mark_however_many_share_one(desk):
    made = desk.record(*crowd(2100))
    assert list(desk.ledger.changed_since()) == made
    manual.unblock(desk.ledger, made[0].key, None, "ann", "")

    [lifted] = desk.ledger.changed_since(made[-1].change)

    assert (lifted.reference, lifted.state) == (made[0].reference, "lifted")
    assert list(desk.ledger.changed_since(lifted.change)) == []


def test_without_mysql_the_caller_hears_of_it_and_without_redis_the_decision_is_kept(desk):
    desk.enforce()
    url = make_url(desk.site.settings.database_url())
    with dead_port() as port:
        no_mysql = Settings(mysql_url=url.set(port=port).render_as_string(hide_password=False))
        with closing(Ledger.open(no_mysql)) as ledger, pytest.raises(OutageError):
            desk.record(finding(), ledger=ledger)
        database = Database.at(desk.site.settings.database_url())
        with closing(
            Ledger(database, redis_at(f"redis://{LOOPBACK}:{port}"), Settings())
        ) as ledger:
            assert desk.record(finding(), ledger=ledger)

    assert desk.stopped() == {}
    desk.sync.step()
    assert desk.stopped() == {CRAWLER: "block"}


def test_it_works_through_the_driver_that_airflow_uses(desk):
    import MySQLdb

    url = make_url(desk.site.settings.database_url())
    login = url.translate_connect_args(username="user")
    database = Database.through(lambda: MySQLdb.connect(**login), "hook")
    desk.enforce()
    with closing(Ledger(database, desk.ledger.redis, Settings())) as ledger:
        made = desk.record(finding(), finding("203.0.113.0/24", "swarm"), ledger=ledger)
        assert list(ledger.changed_since()) == made
    assert desk.stopped() == {CRAWLER: "block", "203.0.113.0/24": "challenge"}
