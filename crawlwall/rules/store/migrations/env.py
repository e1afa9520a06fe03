"""Alembic runs this, on the connection that `migrate` gives it."""

from alembic import context

from crawlwall.rules.store.migrate import VERSION_TABLE

# Tools that import every module get here too, with no migration under way.
if hasattr(context, "config"):
    connection = context.config.attributes["connection"]
    context.configure(connection=connection, version_table=VERSION_TABLE)
    context.run_migrations()
