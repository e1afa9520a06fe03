import pytest

from tests.rules.deployment import deployed


@pytest.fixture
def site(mysql_url, redis_url):
    with deployed(mysql_url, redis_url) as deployment:
        yield deployment
