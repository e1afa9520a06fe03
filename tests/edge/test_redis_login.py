import pytest
from redis.connection import parse_url

from crawlwall.model.errors import UsageError
from crawlwall_edge.redis_login import RedisLogin


@pytest.mark.parametrize(
    "url",
    [
        "redis://a.example",
        "redis://ann:p%40ss@a.example/3",
        "redis://a.example/3?username=ann&password=p%40ss&db=4",
        "redis://ann:one@a.example?username=bo&password=two",
    ],
)
def test_nginx_logs_in_as_the_python_client_does(url):
    login, client = RedisLogin.of(url), parse_url(url)
    expected = client.get("username"), client.get("password"), client.get("db", 0)
    assert (login.user, login.password, login.database) == expected


def test_a_database_that_is_no_number_is_explained():
    with pytest.raises(UsageError, match="must be a number"):
        RedisLogin.of("redis://a.example?db=first")
