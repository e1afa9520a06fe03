from contextlib import ExitStack
from itertools import count

import pytest

from crawlwall_edge.bundle import BundleOptions
from tests.edge.redis_server import RedisServer
from tests.nginx import Nginx


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
def start(tmp_path):
    """Starts an nginx. With a Redis it enforces too, and is in step when it is given."""
    numbers = count()
    with ExitStack() as running:

        def started(redis=None, http="", server="", workers=1, **choices):
            folder = tmp_path / f"nginx-{next(numbers)}"
            usual = {"cookie_key": "a key", "events": folder / "events", "site": "shop"}
            usual |= {"redis_url": redis and redis.url, "enforce": bool(redis)}
            options = BundleOptions(**usual | choices)
            nginx = running.enter_context(Nginx(folder, options, http, server, workers=workers))
            if redis:
                nginx.catch_up()
            return nginx

        yield started
