"""Creating the tables, and bringing them up to date."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.store.tables import MARK, metadata

VERSION_TABLE = "rule_schema"
"""Not Alembic's usual name, so that the database can be shared."""
HEAD = "9"
"""The newest migration. Knowing it spares every command the import of Alembic."""
SCRIPTS = Path(__file__).parent / "migrations"


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    found: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return found


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if int(revision(connection) or 0) > int(HEAD):
        raise CrawlwallError("a newer Crawlwall has upgraded the rule store; upgrade this one too")
    inspector = inspect(connection)
    for name in sorted(metadata.tables.keys() & inspector.get_table_names()):
        if not (inspector.get_table_comment(name)["text"] or "").startswith(MARK):
            raise CrawlwallError(
                f"the database has a table `{name}` that is not Crawlwall's; give Crawlwall a "
                "database of its own"
            )
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    command.upgrade(config, HEAD)
    connection.commit()
