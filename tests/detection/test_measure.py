import pytest
from hypothesis import given, settings

from crawlwall.detection.measure import indicators, measure, observe
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.policies import Scope, Window
from crawlwall.model.rule_set import RuleSet
from tests.detection import reference, strategies
from tests.rows import at, baselines_of, column, dicts, request, requests_frame


@pytest.mark.parametrize("scope", Scope)
@settings(strategies.few_large_examples, max_examples=2)
@given(strategies.traffic, strategies.rule_sets, strategies.windows)
def test_indicators_equal_the_reference(spark, scope, requests, rules, window):
    baselines = baselines_of(spark, reference.BASELINES)
    rows = dicts(indicators(requests_frame(spark, requests), rules, scope, window, baselines))

    found = {(r["site"], r["key"], r["window_start"]): {n: r[n] for n in INDICATORS} for r in rows}
    assert len(found) == len(rows)
    assert found == reference.indicators(requests, rules, scope, window)
    assert {row["window_end"] - row["window_start"] for row in rows} == {window.length}


def test_a_gap_needs_both_requests_inside_the_window(spark):
    times = {"alone": [1], "same second": [1, 1], "across the edge": [5.999, 6], "near": [0, 5.999]}
    requests = [request(s, site=name, critical=True) for name in times for s in times[name]]

    rows = dicts(
        indicators(
            requests_frame(spark, requests),
            RuleSet(),
            Scope.CLIENT,
            Window(length="6s", slide="6s"),
        )
    )

    gaps = {row["site"]: row["min_critical_gap_ms"] for row in rows if row["window_start"] == at(0)}
    assert gaps == {"alone": None, "same second": 0, "across the edge": None, "near": 5999}


def test_clients_that_cannot_reach_a_threshold_get_no_panes(spark):
    rule = {"indicator": "requests", "above": 2}
    policy = {"name": "p", "window": "1m", "slide": "1m", "rules": [rule], "action": "throttle"}
    requests = [request(client_key="192.0.2.2")] * 2 + [request(client_key="192.0.2.3")] * 3

    rules = RuleSet(policies=[policy])

    panes = measure(observe(requests_frame(spark, requests), rules), rules, complete=True)

    assert column(dicts(panes[Scope.CLIENT]), "key") == ["192.0.2.3"]
