"""MariaDB: the record of rules and decisions."""

import os
import shutil
from contextlib import closing
from urllib.parse import unquote, urlsplit

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import LOOPBACK
from crawlwall_cli.stack.service import (
    Program,
    Service,
    find_program,
    run_once,
    without_login,
    write_private,
)

_PACKAGE = "mariadb-server"
_ALWAYS = (
    "--innodb-log-file-size=32M",
    # A starting server deletes the temporary tables in this folder, whoever made them.
    # It is relative to the data folder, since the option is split at colons.
    "--tmpdir=../tmp",
)


class MySql(Service):
    name = "mysql"
    backing = True

    @property
    def local(self) -> bool:
        return self.settings.mysql_url is None

    @property
    def url(self) -> str:
        if self.local:
            return f"mysql://{LOOPBACK}:{self.settings.mysql_port}/crawlwall"
        return without_login(self.settings.database_url())

    @property
    def ports(self) -> dict[str, int]:
        return {"mysql_port": self.settings.mysql_port}

    def programs(self) -> list[Program]:
        command = [
            find_program("mariadbd", _PACKAGE),
            "--no-defaults",
            f"--datadir={self.folder / 'data'}",
            f"--init-file={self.folder / 'account.sql'}",
            f"--bind-address={LOOPBACK}",
            f"--port={self.settings.mysql_port}",
            # Relative to the data folder, since a socket's whole path must fit in 107 bytes.
            "--socket=mysql.sock",
            "--skip-name-resolve",
            "--character-set-server=utf8mb4",
            "--max-allowed-packet=64M",
            *_ALWAYS,
            *(["--user=root"] if os.geteuid() == 0 else []),
        ]
        return [Program(self.name, command, self.folder)]

    def prepare(self) -> None:
        (self.folder / "tmp").mkdir(exist_ok=True)
        if not (self.folder / "data").exists():
            self._create_data()
        account = f"'crawlwall'@'{LOOPBACK}'"
        password = self.settings.secret("mysql-password")
        write_private(
            self.folder / "account.sql",
            "CREATE DATABASE IF NOT EXISTS crawlwall CHARACTER SET utf8mb4;\n"
            f"CREATE OR REPLACE USER {account} IDENTIFIED BY '{password}';\n"
            f"GRANT ALL PRIVILEGES ON *.* TO {account};\n",
        )

    def _create_data(self) -> None:
        """Under another name at first, so that an interrupted start leaves no half database."""
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        installer = find_program("mariadb-install-db", _PACKAGE)
        # The installer is a shell script that splits an absolute path at its spaces.
        command = [installer, "--no-defaults", "--datadir=./draft", "--skip-test-db", *_ALWAYS]
        run_once(Program("mariadb-install-db", command, self.folder))
        draft.rename(self.folder / "data")

    def problem(self, timeout: float) -> str | None:
        url = urlsplit(self.settings.database_url())
        if url.query and not self.local:
            return self._problem_with_options(timeout)
        # Not through SQLAlchemy, whose import alone takes a quarter of `status`'s second.
        import pymysql

        try:
            pymysql.connect(
                host=url.hostname,
                port=url.port or 3306,
                user=unquote(url.username or ""),
                password=unquote(url.password or ""),
                database=unquote(url.path[1:]),
                connect_timeout=timeout,
                read_timeout=timeout,
            ).close()
        except (pymysql.MySQLError, OSError) as error:
            return str(error.args[-1])
        return None

    def _problem_with_options(self, timeout: float) -> str | None:
        """They mean what SQLAlchemy makes of them, so this connects as the rule store does."""
        from crawlwall.rules.store.database import Database

        try:
            database = Database.at(self.settings.database_url(), timeout)
            with closing(database), database.connect():
                return None
        except CrawlwallError as error:
            return str(error)
