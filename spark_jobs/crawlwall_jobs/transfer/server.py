"""A MySQL at one end of a copy. Its tables and columns are named only as it names them itself."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from crawlwall.lake.catalog import jdbc_login
from crawlwall.model.errors import UsageError
from crawlwall.rules.store.database import Database, OutageError
from crawlwall_jobs.transfer.columns import Field

_IN_UTC = "SET time_zone = '+00:00'"
_PATIENCE_SECONDS = 3600
"""A large table's totals come before its first row."""
_OF_TABLE = "table_schema = DATABASE() AND table_name = :name"
_COLUMNS = text(
    "SELECT table_name, column_name, data_type, column_type, numeric_precision, numeric_scale, "
    f"extra FROM information_schema.columns WHERE {_OF_TABLE} ORDER BY ordinal_position"
)
_KEY = text(
    "SELECT table_name, column_name FROM information_schema.statistics "
    f"WHERE {_OF_TABLE} AND index_name = 'PRIMARY' ORDER BY seq_in_index"
)


class Described(NamedTuple):
    name: str
    fields: list[Field]
    key: list[Field]

    def named(self, names: Iterable[str]) -> list[Field]:
        known = {field.name.lower(): field for field in self.fields}
        if unknown := [name for name in names if name.lower() not in known]:
            listed = ", ".join(field.name for field in self.fields)
            raise UsageError(f"{self.name} has no column {unknown[0]!r}; it has {listed}")
        return [known[name.lower()] for name in names]


class Server(NamedTuple):
    name: str
    database: Database
    options: dict[str, str]
    """For Spark's JDBC source. The address holds no login, since plans and errors quote it."""

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self.database.connect() as connection:
                run(connection, _IN_UTC)
                yield connection
        except OutageError as error:
            # What follows it is advice about Crawlwall's own MySQL.
            raise OutageError(str(error).partition("; ")[0]) from None

    def one(self, statement: str) -> tuple[Any, ...]:
        with self.connect() as connection:
            return tuple(run(connection, statement).one())

    def describe(self, table: str) -> Described:
        with self.connect() as connection:
            # The look-up may ignore case where the server's tables do not.
            columns, key = (
                [row[1:] for row in connection.execute(query, {"name": table}) if row[0] == table]
                for query in (_COLUMNS, _KEY)
            )
        if not columns:
            raise UsageError(f"{self.name} has no table {table!r} that its login may read")
        fields = {
            name: Field(
                name, kind, "unsigned" in whole, digits or 0, scale or 0, "auto_inc" in more
            )
            for name, kind, whole, digits, scale, more in columns
        }
        return Described(table, list(fields.values()), [fields[name] for (name,) in key])


def run(connection: Connection, statement: str) -> Any:
    """As it stands: a `:` or `%` in a name is no placeholder."""
    return connection.exec_driver_sql(statement.replace("%", "%%"))


@contextmanager
def open_server(name: str, url: str) -> Iterator[Server]:
    limits = {"connect_timeout": 10, "read_timeout": _PATIENCE_SECONDS}
    with (
        tempfile.TemporaryDirectory(prefix="crawlwall-") as scratch,
        closing(Database(url, name, connect_args=limits)) as database,
    ):
        address, login = jdbc_login(url, Path(scratch))
        options = {
            **login,
            # For any other scheme, Spark quotes names in a way that MySQL reads as text.
            "url": f"jdbc:mysql://{address}/?permitMysqlScheme",
            "driver": "org.mariadb.jdbc.Driver",
            "socketTimeout": str(_PATIENCE_SECONDS * 1000),
            "transactionIsolation": "REPEATABLE-READ",
            "sessionInitStatement": _IN_UTC,
            # Or the driver holds a whole split in memory.
            "fetchsize": "2000",
        }
        yield Server(name, database, options)
