"""Real MariaDB, Redis and Kafka servers, started as `crawlwall up` starts them."""

import socket
from contextlib import ExitStack, contextmanager

import pytest

from crawlwall.settings import LOOPBACK, Settings
from crawlwall_cli.stack.kafka import Kafka
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.redis import Redis
from crawlwall_cli.stack.stack import Stack


def free_ports():
    """A value for every port setting."""
    names = [name for name in Settings.model_fields if name.endswith("_port")]
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in names]
        return {name: server.getsockname()[1] for name, server in zip(names, servers, strict=True)}


@contextmanager
def running(home, *kinds):
    """Run these kinds of service for a while, and give the settings that reach them."""
    settings = Settings(home=home, mysql_url=None, redis_url=None, **free_ports())
    stack = Stack(home, [kind(settings) for kind in kinds])
    stack.up()
    try:
        yield settings
    finally:
        stack.down()


@pytest.fixture(scope="session")
def mysql_url(tmp_path_factory):
    """SQLAlchemy's URL of an empty database. Its user may create more."""
    with running(tmp_path_factory.mktemp("mysql"), MySql) as settings:
        yield settings.database_url()


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with running(tmp_path_factory.mktemp("redis"), Redis) as settings:
        yield settings.redis_address()


@pytest.fixture(scope="session")
def kafka_settings(tmp_path_factory):
    """Settings that reach one broker, which creates a topic when it is first written to."""
    with running(tmp_path_factory.mktemp("kafka"), Kafka) as settings:
        yield settings
