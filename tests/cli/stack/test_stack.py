import socket
import subprocess

import psutil
import pytest
import redis
from sqlalchemy import create_engine, make_url, text
from sqlalchemy.exc import OperationalError

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.settings import LOOPBACK, Settings
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.redis import Redis
from crawlwall_cli.stack.stack import Stack
from tests.local_stack import alive
from tests.services import free_ports


def test_mysql_keeps_any_text_and_allows_more_databases(mysql_url):
    with create_engine(mysql_url).begin() as connection:
        connection.execute(text("CREATE DATABASE another"))
        connection.execute(text("CREATE TABLE another.notes (note TEXT)"))
        connection.execute(text("INSERT INTO another.notes VALUES ('爬虫 🕷')"))
        assert connection.scalar(text("SELECT note FROM another.notes")) == "爬虫 🕷"


def test_redis_answers_to_its_password(redis_url):
    assert redis.Redis.from_url(redis_url).ping()


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path / "home", **free_ports())


@pytest.fixture
def stack(settings):
    stack = Stack(settings.home, [Redis(settings)])
    yield stack
    stack.down()


def test_nobody_gets_in_without_the_password(mysql_url, redis_url):
    for user in ("root", "crawlwall", "nobody"):
        with pytest.raises(OperationalError, match="Access denied"):
            create_engine(make_url(mysql_url).set(username=user, password="")).connect()
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(LOOPBACK, make_url(redis_url).port, retry=None).ping()


def test_a_taken_port_is_named_with_its_setting(stack, settings):
    with (
        socket.create_server((LOOPBACK, settings.redis_port)),
        pytest.raises(CrawlwallError, match=f"{settings.redis_port}.*CRAWLWALL_REDIS_PORT"),
    ):
        stack.up()
    assert stack.supervisor.processes() == []


def test_two_services_cannot_be_given_one_port(settings):
    settings = settings.model_copy(update={"mysql_port": settings.redis_port})
    with pytest.raises(UsageError, match="mysql_port and redis_port"):
        Stack(settings.home, [MySql(settings), Redis(settings)]).up()


def test_a_missing_program_is_named_with_its_package(stack, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CrawlwallError, match="apt-get install redis-server"):
        stack.up()


def test_a_program_that_cannot_start_shows_its_log_and_leaves_nothing(stack, settings):
    (settings.home / "redis").mkdir(parents=True)
    (settings.home / "redis" / "appendonlydir").write_text("not a folder")
    with pytest.raises(CrawlwallError, match=r"(?s)redis keeps stopping.*appendonlydir"):
        stack.up()
    assert stack.supervisor.processes() == []


def test_a_changed_port_restarts_the_service_there(stack, settings):
    stack.up()
    moved = Redis(settings.model_copy(update=free_ports()))
    Stack(settings.home, [moved]).up()
    assert moved.problem(5) is None
    assert Redis(settings).problem(5)


def test_a_service_that_dies_is_started_again(stack):
    stack.up()
    [server] = [each for each in stack.supervisor.processes() if "redis" in each.name()]
    server.kill()
    server.wait(30)
    stack.up()
    assert stack.problems(5) == {"redis": None}


def test_down_finds_what_a_killed_supervisord_left(stack, settings):
    stack.up()
    daemon = psutil.Process(int((settings.home / "stack" / "pid").read_text()))
    orphans = daemon.children()
    daemon.kill()
    daemon.wait(30)
    assert alive(orphans)
    assert stack.down()
    assert alive(orphans) == []


def test_down_spares_a_stranger_that_has_the_old_process_id(stack, settings):
    (settings.home / "stack").mkdir(parents=True)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        (settings.home / "stack" / "pid").write_text(str(stranger.pid))
        assert not stack.down()
        assert stranger.poll() is None


def test_the_users_own_servers_are_checked_and_not_started(tmp_path, mysql_url, redis_url):
    settings = Settings(home=tmp_path, mysql_url=mysql_url, redis_url=redis_url)
    stack = Stack(tmp_path, [MySql(settings), Redis(settings)])
    try:
        stack.up()
        assert stack.problems(5) == {"mysql": None, "redis": None}
        assert {path.name for path in tmp_path.iterdir()} == {"stack"}
    finally:
        stack.down()


def test_a_refusal_by_the_users_own_server_is_explained_without_the_password(tmp_path, mysql_url):
    url = make_url(mysql_url).set(password="not-the-one").render_as_string(hide_password=False)
    with pytest.raises(CrawlwallError, match=r"your mysql at mysql://127.*Access denied") as error:
        Stack(tmp_path, [MySql(Settings(home=tmp_path, mysql_url=url))]).up()
    assert "not-the-one" not in str(error.value)
