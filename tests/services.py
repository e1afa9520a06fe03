"""Real MariaDB, Redis and Kafka servers, started as `crawlwall up` starts them."""

from contextlib import contextmanager

import pytest

from benchmarks.stack import free_ports
from crawlwall.settings import Settings
from crawlwall_cli.stack.kafka import Kafka
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.redis import Redis
from crawlwall_cli.stack.stack import Stack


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
