"""An empty database and an empty Redis for one test, used as an operator would use them."""

import secrets
import socket
from contextlib import ExitStack, closing, contextmanager

from redis import Redis
from sqlalchemy import create_engine, make_url

from crawlwall.rules.feed import RuleFeed
from crawlwall.rules.files import Draft
from crawlwall.rules.notices import FLAG_KEY, VERSION_KEY, Notices
from crawlwall.rules.store.store import open_store
from crawlwall.settings import LOOPBACK, Settings
from tests.rules.samples import with_filter


class Deployment:
    def __init__(self, mysql_url, redis_url, cleanup):
        self._cleanup = cleanup
        self.environment = {"CRAWLWALL_MYSQL_URL": mysql_url, "CRAWLWALL_REDIS_URL": redis_url}
        self.settings = Settings(mysql_url=mysql_url, redis_url=redis_url)
        self.engine = create_engine(mysql_url)
        cleanup.callback(self.engine.dispose)
        self.redis = cleanup.enter_context(Redis.from_url(redis_url, decode_responses=True))
        self.redis.delete(FLAG_KEY, VERSION_KEY)
        self.store = self.another_store()
        self.notices = cleanup.enter_context(closing(Notices.at(redis_url)))
        self.now = 0.0

    def another_store(self):
        return self._cleanup.enter_context(open_store(self.settings))

    def feed(self, store=None, notices=None):
        """Its clock stands still until a test moves `now`."""
        return RuleFeed(store or self.another_store(), notices or self.notices, lambda: self.now)

    def sql(self, statement):
        with self.engine.begin() as connection:
            result = connection.exec_driver_sql(statement.replace("%", "%%"))
            return result.all() if result.returns_rows else None

    def add_filter(self, name, pattern=None):
        self.store.version()
        self.sql(
            f"INSERT INTO filters (name, pattern) VALUES ('{name}', '{pattern or '/' + name}')"
        )

    def current(self):
        return self.store.rules(self.store.version())

    def draft(self, new_filter):
        return Draft(with_filter(self.current(), new_filter), self.store.version().number)

    def take(self, draft, author="ann", **options):
        with self.store.editing() as editor:
            return editor.take(draft, author, **options)

    def publish(self):
        with self.store.editing() as editor:
            return editor.publish("ann")

    def roll_back(self, number=None, **options):
        with self.store.editing() as editor:
            return editor.roll_back(number, "ann", **options)

    def raise_flag(self, spelling="true"):
        self.redis.set(FLAG_KEY, spelling)

    @property
    def flag(self):
        return self.redis.get(FLAG_KEY)


@contextmanager
def deployed(mysql_url, redis_url):
    name = f"rules_{secrets.token_hex(4)}"
    server = create_engine(mysql_url, isolation_level="AUTOCOMMIT")
    with ExitStack() as cleanup:
        cleanup.callback(server.dispose)
        admin = cleanup.enter_context(server.connect())
        # A user's own database may well have the old default character set.
        admin.exec_driver_sql(f"CREATE DATABASE {name} CHARACTER SET latin1")
        cleanup.callback(admin.exec_driver_sql, f"DROP DATABASE {name}")
        url = make_url(mysql_url).set(database=name).render_as_string(hide_password=False)
        yield Deployment(url, redis_url, cleanup)


@contextmanager
def dead_port():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield held.getsockname()[1]
