"""The rule store, as the rest of Crawlwall uses it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy import Connection

from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.changes import changes, plain, range_changes
from crawlwall.rules.store import rows, versions
from crawlwall.rules.store.database import PATIENCE, Database
from crawlwall.rules.store.editor import Editor, unpublished
from crawlwall.rules.store.migrate import HEAD, migrate, revision
from crawlwall.rules.store.versions import Version
from crawlwall.settings import Settings


class RuleStore:
    """On first use it creates or migrates its tables, and seeds them if they are empty."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._prepared = False

    def close(self) -> None:
        self._database.close()

    def version(self, number: int | None = None) -> Version:
        """By default the current one."""
        with self._reading() as connection:
            if number is None:
                return versions.current(connection)
            return versions.find(connection, number)

    def rules(self, version: Version) -> RuleSet:
        with self._reading() as connection:
            return versions.load(connection, version)

    def history(self, limit: int) -> list[Version]:
        """Newest first."""
        with self._reading() as connection:
            return versions.newest(connection, limit)

    def changes(self, version: Version) -> list[str]:
        """Against the version before it."""
        before = self.rules(self.version(version.number - 1)) if version.number > 1 else RuleSet()
        after = self.rules(version)
        return changes(plain(before), plain(after)) + range_changes(before, after)

    def unpublished(self) -> list[str]:
        """What was edited in the tables since the current version."""
        with self._reading() as connection:
            live = versions.load(connection, versions.current(connection))
            return unpublished(rows.read(connection), live)

    def failure(self) -> str | None:
        """Why the tables were last refused, unless something was published since."""
        with self._reading() as connection:
            return versions.failure(connection)

    @contextmanager
    def editing(self, wait: int = PATIENCE) -> Iterator[Editor]:
        """Raises BusyError when another editor keeps the store for `wait` seconds."""
        self.prepare()
        with self._database.exclusively(wait) as connection:
            yield Editor(connection)

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        self.prepare()
        with self._database.connect() as connection:
            yield connection

    def prepare(self) -> None:
        if self._prepared:
            return
        with self._database.connect() as connection:
            ready = revision(connection) == HEAD and versions.newest(connection, 1)
        if not ready:
            with self._database.exclusively() as connection:
                migrate(connection)
                Editor(connection).seed()
        self._prepared = True


def open_store(settings: Settings) -> closing[RuleStore]:
    return closing(RuleStore(Database.at(settings.database_url())))


def prepare_store(settings: Settings) -> Version:
    """Create or migrate the tables, seed them only if they are empty, and say what is in force."""
    with open_store(settings) as store:
        return store.version()
