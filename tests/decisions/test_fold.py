from datetime import timedelta

from crawlwall.decisions.fold import decide
from crawlwall.detection.observing import observe
from crawlwall.detection.score import score
from crawlwall.model.rule_set import RuleSet
from tests.rows import asset, at, column, dicts, request, requests_frame, with_verdict


def decided(spark, requests, **policy):
    rule = {"indicator": "requests", "above": 9}
    rules = RuleSet(policies=[{"name": "p", "rules": [rule], "action": "block", **policy}])
    frame = requests_frame(spark, requests)
    decisions = decide(score(observe(frame, rules), rules, at(10**6)), rules, "v7")
    decisions = decisions.localCheckpoint()
    verdicts = dicts(with_verdict(frame, decisions, rules).orderBy("time"))
    return dicts(decisions.orderBy("decided_at")), column(verdicts, "action")


def test_refused_requests_do_not_prolong_a_decision_but_a_repeat_lasts_longer(spark):
    requests = [request(second) for second in range(200)]

    decisions, verdicts = decided(spark, requests, window="1m", slide="10s", duration="100s")

    # The tenth request is at 9 s. After the block, counting starts again in the window at 120 s.
    assert [(d["decided_at"], d["until"]) for d in decisions] == [
        (at(14), at(114)),
        (at(134), at(334)),
    ]
    assert set(column(decisions, "rule_set")) == {"v7"}
    assert verdicts == ["allow"] * 15 + ["block"] * 99 + ["allow"] * 21 + ["block"] * 65


def test_a_long_window_is_decided_by_the_next_scheduled_run(spark):
    requests = [request(second) for second in range(10)] + [request(86_400 * 2)]

    [decision], verdicts = decided(spark, requests, window="1h", slide="1h", duration="3d")

    assert decision["decided_at"] == at(0) + timedelta(minutes=6)
    assert verdicts[-1] == "block"


def test_a_group_covers_new_addresses_and_spares_those_that_load_assets(spark):
    rule = {"indicator": "clients", "above": 2}
    policy = {"name": "p", "scope": "group", "window": "1m", "slide": "1m", "action": "challenge"}
    rules = RuleSet(policies=[policy | {"rules": [rule]}])
    loads = {"member": 1, "yesterday": -80_000, "long ago": -90_000, "meanwhile": 150}
    traffic = [request(n, client_key=name) for n, name in enumerate(("a", "member", "b"))]
    traffic += [asset(second, client_key=name) for name, second in loads.items()]
    traffic += [request(s, client_key=name) for name in (*loads, "new") for s in (100, 200, 400)]
    traffic += [kind(100, client_key="in one second") for kind in (request, asset, request)]
    traffic += [request(100, client_key="elsewhere", group_key="other")]
    frame = requests_frame(spark, traffic)

    findings = score(observe(frame, rules), rules, at(10**6))
    decisions = decide(findings, rules, "v7").localCheckpoint()
    verdicts = dicts(with_verdict(frame, decisions, rules))

    stopped = {(r["client_key"], r["time"]) for r in verdicts if r["action"] == "challenge"}
    expected = {
        "new": (100, 200, 400),
        "long ago": (100, 200, 400),
        "yesterday": (100, 200),  # Until the scheduled run.
        "meanwhile": (100,),
        "in one second": (100,),
    }
    assert column(verdicts, "action").count("challenge") == sum(map(len, expected.values()))
    assert stopped == {(name, at(s)) for name, seconds in expected.items() for s in seconds}
