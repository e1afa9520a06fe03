"""One running job meets each situation in turn, since starting one takes seconds."""

from datetime import UTC, datetime, timedelta

from crawlwall.model.policies import Policy
from crawlwall.model.rule_set import Match, RuleSet
from crawlwall.rules.store.database import OutageError
from crawlwall_jobs.live import job, judge
from tests import rows
from tests.live.harness import crawl, until


def policy(name="busy", **values):
    rules = [{"indicator": "requests", "above": 20}]
    usual = {"window": "2m", "slide": "30s", "rules": rules, "action": "throttle"}
    return Policy(name=name, **usual | values)


def plain(client, count, line=rows.combined):
    second = (datetime.now(UTC) - rows.START).total_seconds() - 10
    return [line(f"/{n}", client=client, second=second) for n in range(count)]


def test_only_fresh_true_requests_are_evidence(live, monkeypatch):
    live.publish(RuleSet(policies=(policy(),)))
    live.start()
    resent = crawl("203.0.113.2", 20)
    live.send(
        [
            *crawl("203.0.113.3", 1, ago=-365 * 86400),
            *crawl("203.0.113.4", 50, ago=-7200),
            *crawl("203.0.113.5", 50, ago=7200),
            *crawl("203.0.113.6", 50, action="throttle"),
            *crawl("10.0.0.7", 50),
            *crawl("203.0.113.1", 20),
            *resent * 7,
        ]
    )
    assert live.settle() == set()

    live.send([*crawl("203.0.113.1", 1, ago=5, path="/last/"), *resent])
    assert live.settle() == {"203.0.113.1"}
    [decision] = live.decisions()
    assert (decision.evidence[0].value, decision.state) == (21, "observed")
    assert [sample.target for sample in decision.samples][-2:] == ["/page/19", "/last/0"]

    # Samples come from the whole window when the last moments have too few.
    live.send(crawl("203.0.113.9", 20, ago=70))
    assert live.settle() == {"203.0.113.1"}
    live.send(crawl("203.0.113.9", 1, ago=1, path="/last/"))
    live.settle()
    [slow] = [decision for decision in live.decisions() if decision.key == "203.0.113.9"]
    assert [sample.target for sample in slow.samples][-2:] == ["/page/19", "/last/0"]

    # Found again, it stays one entry. A huge client is judged on a part of its requests.
    monkeypatch.setattr(judge, "MOST_OF_A_CLIENT", 500)
    live.send([*crawl("203.0.113.1", 100), *crawl("2001:db8::1", 5000)])
    assert live.settle() == {"203.0.113.1", "203.0.113.9", "2001:db8::/64"}
    assert len(live.decisions()) == 3

    # What is found while MySQL is away is decided when it is back.
    def away(*_, **__):
        raise OutageError("MySQL is away")

    with monkeypatch.context() as patch:
        patch.setattr(live.ledger, "record", away)
        live.send(crawl("203.0.113.8", 30))
        until(lambda: live.job.status().errors == ["MySQL is away"], live.job.step)
    assert "203.0.113.8" in live.settle()
    assert live.job.status().errors == []

    monkeypatch.setattr(job, "STUCK_SECONDS", 0)
    assert live.job.status().errors == ["Spark has not answered for over 0 s"]


def test_a_restart_judges_what_was_taken_in_and_not_yet_judged(live, monkeypatch):
    live.publish(RuleSet(policies=(policy(),)))
    live.start()
    live.send([*crawl("203.0.113.1", 21), *crawl("203.0.113.2", 20)])
    assert live.settle() == {"203.0.113.1"}

    with monkeypatch.context() as patch:
        patch.setattr(judge.Judge, "judge", lambda *_, **__: False)
        live.send(crawl("203.0.113.2", 1, path="/last/"))
        assert live.settle() == {"203.0.113.1"}
        live.stop()
    live.start()
    assert live.settle() == {"203.0.113.1", "203.0.113.2"}


def test_plain_logs_are_learned_and_a_failing_source_is_withheld(live):
    live.publish(RuleSet(policies=(policy(),)))
    live.start()
    live.settle()
    live.send(plain("203.0.113.1", 21), host="web1", category="access")
    live.send(plain("203.0.113.2", 21, rows.message))
    live.send(plain("203.0.113.3", 20), host="web2", category="access")
    until(lambda: len(live.decisions()) == 2, live.job.step)
    assert live.settle() == {"203.0.113.1", "203.0.113.2"}

    live.send(["garbage"] * 50 + plain("203.0.113.3", 30), host="web2", category="access")
    live.send(plain("203.0.113.4", 21), host="web1", category="access")
    assert live.settle() == {"203.0.113.1", "203.0.113.2", "203.0.113.4"}
    assert [problem.source for problem in live.job.status().withheld] == ["web2/access"]


def test_new_rules_hold_without_a_restart(live):
    live.publish(RuleSet(policies=(policy(),)))
    live.start()
    live.send(crawl("203.0.113.1", 15))
    assert live.settle() == set()
    assert live.job.status().warming_up == {}

    lower = policy(rules=[{"indicator": "distinct_pages", "above": 10}])
    long = policy("long", window="15m", slide="5m")
    live.publish(RuleSet(policies=(lower, long)))
    assert live.settle() == {"203.0.113.1"}
    warm = live.job.status().warming_up
    assert list(warm) == ["long"]
    assert timedelta(minutes=8) < warm["long"] - datetime.now(UTC) < timedelta(minutes=12)

    live.deployment.add_filter("flagged", "/b/.*")
    live.deployment.raise_flag()
    live.settle()
    assert live.deployment.flag == "false"
    for n, (path, pages) in enumerate((("/a/", 8), ("/b/", 15), ("/c/", 15))):
        live.send(crawl(f"198.51.100.{n}", pages, path=path))
    assert live.settle() == {"203.0.113.1", "198.51.100.2"}
    assert {decision.rule_set for decision in live.decisions()} == {"v3", "v4"}

    # A limit that is lowered for fewer pages does not meet the pages that no longer count.
    lowest = policy(rules=[{"indicator": "distinct_pages", "above": 5}])
    live.publish(RuleSet(policies=(lowest,), filters=(Match(name="a", pattern="/[ab]/.*"),)))
    live.settle()
    live.send(crawl("198.51.100.3", 6))
    assert live.settle() == {"203.0.113.1", "198.51.100.2", "198.51.100.3"}
    assert list(live.job.status().warming_up) == ["busy"]


def test_a_window_is_judged_when_it_closes_and_a_network_when_a_neighbour_tips_it(live):
    busy = {"indicator": "requests", "above": 5}
    one_page = [busy, {"indicator": "distinct_pages", "below": 2}]
    crowded = [busy, {"indicator": "network_requests", "above": 30}]
    policies = (
        policy("one-page", window="4s", slide="2s", rules=one_page, threshold=2),
        policy("crowded", rules=crowded, threshold=2),
    )
    live.publish(RuleSet(policies=policies))
    live.start()
    live.send(crawl("198.51.100.1", 6))
    assert live.settle() == set()
    live.send([line for n in range(2, 27) for line in crawl(f"198.51.100.{n}", 1)])
    assert live.settle() == {"198.51.100.1"}

    start = datetime.now(UTC) - timedelta(seconds=7)
    live.send([rows.event(client="203.0.113.1", start=start) for _ in range(6)])
    until(lambda: len(live.decisions()) == 2, live.job.step)
    decision = live.decisions()[1]
    assert (decision.key, decision.policy) == ("203.0.113.1", "one-page")
    assert decision.window_end + timedelta(seconds=15) <= decision.decided_at
