from collections import Counter

from crawlwall.detection.keys import key_of
from crawlwall.detection.suspects import Thinning
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet
from tests.rows import CLIENT, asset, request, requests_frame


def test_huge_clients_and_blocks_are_thinned_and_nobody_loses_all_assets(spark):
    crowd = [f"2001:db8:0:{n + 1:x}::/64" for n in range(1500)]
    traffic = [kind(client_key=client) for client in crowd for kind in (request, asset)]
    traffic += [request()] * 2000 + [asset()] * 3
    traffic += [request(client_key="192.0.2.1")] * 100 + [asset(client_key="192.0.2.1")] * 2000
    frame = requests_frame(spark, traffic).withColumn(
        "network_key", key_of(Scope.NETWORK, RuleSet())
    )

    sample = frame.sample(Thinning.share(200))
    rows = Thinning.to(200, sample).applied(frame).select("client_key", "filtered").collect()

    left = Counter(map(tuple, rows))
    assert 150 < left[CLIENT, False] < 250
    assert 150 < left["192.0.2.1", True] < 250
    assert (left[CLIENT, True], left["192.0.2.1", False]) == (3, 100)
    assert 250 < sum(left[client, False] for client in crowd) < 350
    assert all(left[client, False] == left[client, True] for client in crowd)
