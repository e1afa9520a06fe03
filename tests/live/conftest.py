import pytest

from tests.live.harness import Harness
from tests.rules.deployment import deployed


@pytest.fixture
def live(spark, mysql_url, redis_url, kafka_settings, tmp_path):
    with deployed(mysql_url, redis_url) as deployment:
        harness = Harness(spark, deployment, kafka_settings, tmp_path / "home")
        try:
            yield harness
        finally:
            harness.stop()
