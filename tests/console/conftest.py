import pytest

from tests.console.hosting import console_at
from tests.decisions.desk import desk_at


@pytest.fixture
def desk(mysql_url, redis_url):
    with desk_at(mysql_url, redis_url) as desk:
        yield desk


@pytest.fixture
def console(desk):
    with console_at(desk.site.settings) as console:
        yield console


@pytest.fixture
def ann(console):
    return console.user("ann")
