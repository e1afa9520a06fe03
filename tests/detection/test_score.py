from hypothesis import given

from crawlwall.decisions.fold import decide
from crawlwall.detection.observing import observe
from crawlwall.detection.score import score
from crawlwall.model.rule_set import RuleSet
from tests.detection import reference, strategies
from tests.rows import at, baselines_of, dicts, request, requests_frame, with_verdict


@strategies.few_large_examples
@given(strategies.traffic, strategies.rule_sets)
def test_findings_decisions_and_verdicts_equal_the_reference(spark, buckets, requests, rules):
    frame, now = requests_frame(spark, requests), at(70)
    expected = reference.findings(requests, rules, now)
    made = reference.decisions(expected, rules)

    baselines = baselines_of(reference.BASELINES)
    findings = score(observe(frame, rules), rules, now, baselines).localCheckpoint()
    decisions = decide(findings, rules, "v1").localCheckpoint()
    verdicts = dicts(with_verdict(frame, decisions, rules, baselines))

    found = {
        (row["policy"], row["site"], row["key"], row["window_start"]): (
            row["found_at"],
            row["score"],
            [(hit["indicator"], hit["value"]) for hit in row["evidence"]],
        )
        for row in dicts(findings)
    }
    assert expected
    assert found == expected
    columns = ("site", "scope", "key", "action", "decided_at", "until", "policy", "window_start")
    assert sorted(tuple(row[name] for name in columns) for row in dicts(decisions)) == sorted(made)
    assert len(verdicts) == sum(not request["filtered"] for request in requests)
    spared = reference.spared(requests, made, rules)
    assert all(row["action"] == reference.verdict(row, made, rules, spared) for row in verdicts)


def test_a_finding_says_why_in_a_sentence_from_what_was_known_then(spark):
    rules = [
        {"indicator": "requests", "above": 1},
        {"indicator": "user_agents", "above": 50},
        {"indicator": "critical_requests", "above": 2},
        {"indicator": "min_critical_gap_ms", "below": 1500},
    ]
    policy = {"name": "p", "window": "1m", "slide": "1m", "threshold": 3, "action": "block"}
    rule_set = RuleSet(
        critical_pages=[{"name": "all", "pattern": "/.*"}], policies=[policy | {"rules": rules}]
    )
    frame = requests_frame(spark, [request(second, critical=True) for second in range(10)])

    [finding] = dicts(score(observe(frame, rule_set), rule_set, at(10)))

    assert finding["found_at"] == at(2)
    assert finding["reason"] == (
        "Within 1m, this client showed 3 requests (limit 1), 3 requests to critical pages "
        "(limit 2) and 1000 ms between two critical requests (minimum 1500)."
    )
