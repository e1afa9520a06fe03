import pytest

from tests.decisions.desk import desk_at


@pytest.fixture
def desk(mysql_url, redis_url):
    with desk_at(mysql_url, redis_url) as desk:
        yield desk
