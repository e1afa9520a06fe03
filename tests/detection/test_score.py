from hypothesis import given
from hypothesis import strategies as st

from crawlwall.decisions.fold import decide
from crawlwall.decisions.verdicts import with_verdict
from crawlwall.detection.measure import measure, observe
from crawlwall.detection.score import score
from crawlwall.model.rule_set import RuleSet
from tests.detection import reference, strategies
from tests.rows import at, baselines_of, dicts, request, requests_frame


def comparable(findings, rules):
    """A client's evidence from its network is as of that rule's own hit, so it is left out."""
    clients = {policy.name for policy in rules.policies if policy.scope == "client"}
    return {
        key: (
            time,
            total,
            [e for e in evidence if e[0] != "network_requests" or key[0] not in clients],
        )
        for key, (time, total, evidence) in findings.items()
    }


@strategies.few_large_examples
@given(strategies.traffic, strategies.rule_sets, st.booleans())
def test_findings_decisions_and_verdicts_equal_the_reference(spark, requests, rules, pruned):
    frame, now = requests_frame(spark, requests), at(70)
    expected = reference.findings(requests, rules, now)
    made = reference.decisions(expected, rules)

    seen = observe(frame, rules, baselines_of(spark, reference.BASELINES)).localCheckpoint()
    findings = score(spark, measure(seen, rules, complete=pruned), rules, now).localCheckpoint()
    decisions = decide(findings, rules, "v1").localCheckpoint()
    verdicts = dicts(with_verdict(frame, decisions, rules))

    found = {
        (row["policy"], row["site"], row["key"], row["window_start"]): (
            row["found_at"],
            row["score"],
            [(hit["indicator"], hit["value"]) for hit in row["evidence"]],
        )
        for row in dicts(findings)
    }
    assert expected
    assert comparable(found, rules) == comparable(expected, rules)
    columns = ("site", "scope", "key", "action", "decided_at", "until", "policy")
    assert sorted(tuple(row[name] for name in columns) for row in dicts(decisions)) == sorted(made)
    assert len(verdicts) == len(requests)
    assert all(row["action"] == reference.verdict(row, made, rules) for row in verdicts)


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

    [finding] = dicts(score(spark, measure(observe(frame, rule_set), rule_set), rule_set, at(10)))

    assert finding["found_at"] == at(2)
    assert finding["reason"] == (
        "Within 1m, this client showed 3 requests (limit 1), 3 requests to critical pages "
        "(limit 2) and 1000 ms between two critical requests (minimum 1500)."
    )
