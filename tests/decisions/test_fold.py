from datetime import timedelta

from crawlwall.decisions.fold import decide
from crawlwall.decisions.verdicts import with_verdict
from crawlwall.detection.measure import measure, observe
from crawlwall.detection.score import score
from crawlwall.model.rule_set import RuleSet
from tests.rows import at, column, dicts, request, requests_frame


def decided(spark, requests, **policy):
    rule = {"indicator": "requests", "above": 9}
    rules = RuleSet(policies=[{"name": "p", "rules": [rule], "action": "block", **policy}])
    frame = requests_frame(spark, requests)
    decisions = decide(
        score(spark, measure(observe(frame, rules), rules), rules, at(10**6)), rules, "v7"
    )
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
