from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import inspect

from crawlwall.reports.daily import store, tables
from crawlwall.rules.store.database import BusyError, Database, OutageError
from crawlwall.rules.store.turns import turn
from tests.rules.deployment import deployed

NOW = datetime.now(UTC)
BASIS = store.Basis("UTC", 1, 0)
COUNTS = {"site": "shop", "bookings": 9, "payments": 0}
FIGURES = {
    tables.orders: [COUNTS | {"visitor": "people"}],
    tables.holding: [COUNTS | {"source": "orders", "scope": "user", "holder": "a", "clients": 1}],
}


@pytest.fixture
def site(mysql_url, redis_url):
    with deployed(mysql_url, redis_url) as site:
        site.store.prepare()
        with closing(Database.at(site.settings.database_url())) as site.database:
            yield site


def replace(site, figures):
    with site.database.connect() as connection:
        store.replace(connection, NOW.date(), BASIS, figures)
        connection.commit()


def sizes(site):
    return [len(site.sql(f"SELECT * FROM report_{name}")) for name in ("days", "orders", "holding")]


def test_the_migrations_make_the_columns_that_the_code_uses(site):
    for name, table in tables.metadata.tables.items():
        made = {column["name"] for column in inspect(site.engine).get_columns(name)}
        assert made == {column.name for column in table.c}


def test_a_day_is_replaced_whole_or_not_at_all(site):
    replace(site, FIGURES)
    with pytest.raises(OutageError):
        replace(site, {tables.holding: FIGURES[tables.holding] * 2})
    assert sizes(site) == [1, 1, 1]
    replace(site, {tables.holding: FIGURES[tables.holding]})
    assert sizes(site) == [1, 0, 1]


def test_seat_holders_expire_long_before_the_figures(site):
    replace(site, FIGURES)
    for days, left in ((89, [1, 1, 1]), (91, [1, 1, 0]), (367, [0, 0, 0])):
        with site.database.connect() as connection:
            store.expire(connection, site.settings, NOW + timedelta(days))
            connection.commit()
        assert sizes(site) == left


def test_one_run_has_the_turn_at_a_time(site):
    with (
        turn(site.database, "counting"),
        turn(site.database, "something else", wait=0),
        pytest.raises(BusyError, match="another run is counting"),
    ):
        turn(site.database, "counting", wait=0).__enter__()
    with turn(site.database, "counting"):
        pass
