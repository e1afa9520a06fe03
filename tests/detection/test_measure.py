from hypothesis import given
from hypothesis import strategies as st

from crawlwall.detection.measure import indicators, measure
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.policies import Scope, Window
from crawlwall.model.rule_set import RuleSet
from tests.detection import reference, strategies
from tests.rows import at, column, dicts, request, requests_frame


@strategies.few_large_examples
@given(strategies.traffic, strategies.rule_sets, st.sampled_from(Scope), strategies.windows)
def test_indicators_equal_the_reference(spark, requests, rules, scope, window):
    rows = dicts(indicators(requests_frame(spark, requests), rules, scope, window))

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

    panes = measure(requests_frame(spark, requests), RuleSet(policies=[policy]), complete=True)

    assert column(dicts(panes[Scope.CLIENT]), "key") == ["192.0.2.3"]
