"""Connections to MySQL, whose failures are messages that hold no password."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, create_engine, event, make_url, text
from sqlalchemy.exc import DBAPIError

from crawlwall.model.errors import CrawlwallError, UsageError

PATIENCE = 30
"""Seconds to wait for another editor. Storing 300,000 ranges takes about four."""

# A lock's name holds for the whole server, and may be 64 characters long.
_LOCK = "CONCAT('crawlwall.{}.', LEFT(DATABASE(), 53 - {}))"
_SESSION = "SET NAMES utf8mb4, innodb_lock_wait_timeout = 10, lock_wait_timeout = 10"
_OPEN_TRANSACTION = "someone is editing the tables; try again when they have committed"
_WRONG_OPTION = "an option after `?` in its URL is wrong"
_HINTS = {
    1205: _OPEN_TRANSACTION,
    1213: _OPEN_TRANSACTION,
    2003: "start it with `crawlwall up`, or set CRAWLWALL_MYSQL_URL",
}


class OutageError(CrawlwallError):
    """MySQL or Redis did not do what it was asked. Trying again later may help."""


class BusyError(OutageError):
    """Another editor has the store."""


class Database:
    def __init__(self, url: str, name: str, **options: Any) -> None:
        self._name = name
        # Reading all tables as of one instant, and locking the gaps between rows, both need this.
        self._engine = create_engine(
            url, isolation_level="REPEATABLE READ", pool_pre_ping=True, **options
        )
        event.listen(self._engine, "connect", lambda raw, _: raw.cursor().execute(_SESSION))

    @classmethod
    def at(cls, url: str, timeout: float | None = None) -> Database:
        address = make_url(url)
        limits = {
            "connect_timeout": timeout or 3,
            "read_timeout": timeout or 2 * PATIENCE,
            "write_timeout": PATIENCE,
        }
        name = f"MySQL at {address.host}:{address.port or 3306}"
        try:
            return cls(url, name, connect_args=limits)
        except TypeError, ValueError:
            raise UsageError(f"{name}: {_WRONG_OPTION}") from None

    @classmethod
    def through(cls, connect: Callable[[], Any], name: str) -> Database:
        """For connections that something else makes with mysqlclient, such as Airflow's hook."""
        return cls("mysql+mysqldb://", name, creator=connect)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self._opened() as connection:
                yield connection
        except DBAPIError as error:
            code, *cause = (error.orig.args if error.orig else ()) or (0,)
            hint = f"; {_HINTS[code]}" if code in _HINTS else ""
            raise OutageError(f"{self._name}: {(cause or ['connection lost'])[0]}{hint}") from None

    @contextmanager
    def exclusively(self, wait: int = PATIENCE, subject: str = "rules") -> Iterator[Connection]:
        """One editor of a subject at a time. MySQL frees the lock of one that dies."""
        lock = _LOCK.format(subject, len(subject))
        with self.connect() as connection:
            try:
                if not connection.scalar(text(f"SELECT GET_LOCK({lock}, {wait:d})")):
                    raise BusyError(f"someone else is publishing {subject}; try again")
                # MySQL would wait eight hours for a holder that froze or lost its network.
                connection.execute(text(f"SET wait_timeout = {2 * PATIENCE}"))
                connection.commit()
                yield connection
            finally:
                if not connection.invalidated:
                    connection.rollback()
                    connection.execute(text(f"DO RELEASE_LOCK({lock})"))
                    connection.execute(text("SET wait_timeout = DEFAULT"))

    def _opened(self) -> Connection:
        try:
            return self._engine.connect()
        except TypeError, ValueError, OSError:
            raise UsageError(f"{self._name}: {_WRONG_OPTION}") from None
