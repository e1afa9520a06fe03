from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from crawlwall.lake.imported import imported
from crawlwall.lake.lake import open_lake
from crawlwall.model.imports import Import
from crawlwall_jobs.transfer.importing import import_table
from crawlwall_jobs.transfer.server import open_server
from tests.rows import dicts
from tests.rules.deployment import deployed


@pytest.fixture(scope="module")
def ends(spark, mysql_url, redis_url, tmp_path_factory):
    """Crawlwall's database and lake, and a shop's database."""
    with ExitStack() as cleanup:
        ours, shop = (cleanup.enter_context(deployed(mysql_url, redis_url)) for _ in range(2))
        folder = tmp_path_factory.mktemp("imports") / "it's a lake"
        settings = ours.settings.model_copy(update={"lake_url": str(folder)})
        lake = cleanup.enter_context(open_lake(spark, settings))
        server = cleanup.enter_context(open_server("the shop", shop.settings.database_url()))

        def copy(table, **wanted):
            wanted = Import(**{"connection": "shop", "table": table, "splits": 2} | wanted)
            return import_table(lake, server, wanted, settings)

        def rows(name):
            return dicts(lake.read(imported(name)))

        yield SimpleNamespace(**locals(), sql=shop.sql)
