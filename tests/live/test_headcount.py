import pytest

from crawlwall.logs.packed import Packed
from crawlwall_jobs.live.headcount import headcount


def test_a_small_site_is_counted_exactly_and_a_large_one_nearly(spark):
    requests = spark.range(120_000, numPartitions=3).selectExpr(
        "if(id % 3 = 0, 'small', 'large') AS site",
        "string(if(id % 3 = 0, id % 700, id % 60000)) AS client_key",
        "'' AS network_key",
        "false AS filtered",
        "id AS line",
    )
    clients, sample = headcount(Packed.of(requests), 0.01)
    assert clients == {"small": 700, "large": pytest.approx(40_000, rel=0.1)}
    assert len(sample) == pytest.approx(1200, rel=0.01)
    assert headcount(Packed.of(requests.limit(0)), 0).clients == {}
