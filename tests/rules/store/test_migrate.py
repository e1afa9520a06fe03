from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.script import ScriptDirectory

from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.files import Draft, load_preset
from crawlwall.rules.store.migrate import HEAD, SCRIPTS, VERSION_TABLE
from crawlwall.rules.store.store import prepare_store
from crawlwall.rules.store.tables import metadata
from tests.rules.deployment import deployed
from tests.rules.samples import filter_names, rules_of


def definitions(site):
    names = {name for (name,) in site.sql("SHOW TABLES")} - {VERSION_TABLE}
    return {name: site.sql(f"SHOW CREATE TABLE {name}")[0][1] for name in names}


def test_migrations_make_the_tables_that_the_code_describes(site, mysql_url, redis_url):
    prepare_store(site.settings)
    with deployed(mysql_url, redis_url) as described:
        metadata.create_all(described.engine)
        prepare_store(described.settings)
        assert definitions(site) == definitions(described)
    assert ScriptDirectory(SCRIPTS).get_current_head() == HEAD


def test_two_first_starts_at_once_seed_one_version(site):
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(prepare_store, [site.settings] * 2))
    assert found == site.store.history(9) * 2
    assert site.current() == load_preset("web")


def test_a_later_start_keeps_the_users_rules_and_edits_even_when_empty(site):
    site.take(Draft(rules_of("name: bare"), 1))
    site.add_filter("unpublished")
    assert prepare_store(site.settings).number == 2
    assert filter_names(site.current()) == []
    assert site.sql("SELECT name FROM filters") == [("unpublished",)]


def test_a_first_start_that_was_cut_short_is_finished_and_keeps_rows(site):
    metadata.tables["filters"].create(site.engine)
    site.sql("INSERT INTO filters (name, pattern) VALUES ('mine', '/mine')")
    assert filter_names(site.current()) == ["mine"]


def test_another_programs_table_is_left_alone(site):
    site.sql("CREATE TABLE tags (label TEXT)")
    with pytest.raises(CrawlwallError, match="`tags` that is not Crawlwall's"):
        prepare_store(site.settings)
    assert site.sql("SHOW TABLES") == [("tags",)]


def test_a_store_from_a_newer_crawlwall_is_refused(site):
    prepare_store(site.settings)
    site.sql(f"UPDATE {VERSION_TABLE} SET version_num = '999'")
    with pytest.raises(CrawlwallError, match="a newer Crawlwall"):
        prepare_store(site.settings)
