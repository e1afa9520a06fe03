"""Taking turns at work that lasts longer than a transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import text

from crawlwall.rules.store.database import BusyError, Database

# A lock's name holds for the whole server, and may be 64 characters long.
_LOCK = text("SELECT GET_LOCK(CONCAT('crawlwall.', SHA1(CONCAT(DATABASE(), '/', :work))), :wait)")


@contextmanager
def turn(database: Database, work: str, wait: int = 50) -> Iterator[None]:
    """One run at a time, or a slow one would store its older results over a quicker one's."""
    with database.connect() as connection:
        if not connection.scalar(_LOCK, {"work": work, "wait": wait}):
            raise BusyError(f"another run is {work}; try again")
        # A server that ends idle connections early would free the lock with it.
        connection.execute(text("SET wait_timeout = 86400"))
        connection.commit()
        try:
            yield
        finally:
            # Closing it frees the lock.
            connection.invalidate()
