from sqlalchemy import inspect

from crawlwall.decisions.tables import metadata


def test_the_migrations_make_the_columns_that_the_code_uses(desk):
    for name, table in metadata.tables.items():
        made = {column["name"] for column in inspect(desk.site.engine).get_columns(name)}
        assert made == {column.name for column in table.c}
