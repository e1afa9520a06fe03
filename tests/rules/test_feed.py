import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import event
from sqlalchemy.engine import Engine

from crawlwall.rules.feed import RECHECK_SECONDS, RuleFeed
from crawlwall.rules.notices import VERSION_KEY, Notices
from crawlwall.rules.store import rows, versions
from crawlwall.rules.store.database import Database
from crawlwall.rules.store.store import RuleStore
from crawlwall.settings import LOOPBACK
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.stack import Stack
from tests.rules.deployment import dead_port
from tests.rules.samples import filter_names
from tests.services import running


def last_filter(feed):
    rules, stamp = feed.poll()
    return filter_names(rules)[-1], stamp


@contextmanager
def once_after(module, name, action):
    """Force a race: do something just after the next call of that function."""
    original = getattr(module, name)

    def wrapper(*arguments, **options):
        setattr(module, name, original)
        result = original(*arguments, **options)
        action()
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, name, wrapper)
        yield
        assert getattr(module, name) is original


def test_with_no_news_and_no_flag_a_poll_leaves_mysql_alone(site):
    feed, statements = site.feed(), []
    first = feed.poll()

    def note(*arguments):
        statements.append(arguments[2])

    event.listen(Engine, "before_cursor_execute", note)
    try:
        assert feed.poll() is first
        assert statements == []
        site.now += RECHECK_SECONDS
        assert feed.poll() is first
        assert statements
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert (site.flag, feed.errors) == (None, [])


@pytest.mark.parametrize("spelling", ["true", "True", '"true"', " TRUE\n", "1"])
def test_a_hand_edit_and_the_flag_reach_every_job(site, spelling):
    feeds = [site.feed(), site.feed()]
    site.add_filter("new")
    assert [feed.poll().stamp for feed in feeds] == ["v1", "v1"]
    site.raise_flag(spelling)
    assert [last_filter(feed) for feed in feeds] == [("new", "v2")] * 2
    assert site.flag == "false"


def test_an_edit_during_a_reload_is_not_lost(site):
    def edit_again():
        site.add_filter("second")
        site.raise_flag()

    feed = site.feed()
    site.add_filter("first")
    site.raise_flag()
    with once_after(rows, "read", edit_again):
        assert last_filter(feed) == ("first", "v2")
    assert site.flag == "true"
    assert last_filter(feed) == ("second", "v3")
    assert site.flag == "false"


def test_a_reload_reads_all_tables_as_of_one_instant(site):
    feed = site.feed()
    site.raise_flag()
    with once_after(rows, "_entries", lambda: site.add_filter("midway")):
        assert feed.poll().stamp == "v1"


@pytest.mark.parametrize(
    "moment", [(Notices, "take_flag"), (versions, "add"), (Notices, "announce")], ids=str
)
def test_another_job_finishes_the_reload_of_one_that_crashed(site, moment):
    def crash():
        raise SystemExit

    doomed, survivor = site.feed(), site.feed()
    site.add_filter("new")
    site.raise_flag()
    with once_after(*moment, crash), pytest.raises(SystemExit):
        doomed.poll()
    assert last_filter(survivor) == ("new", "v2")
    assert (site.flag, site.store.version().number) == ("false", 2)


def test_a_job_does_not_wait_for_another_that_is_reloading(site):
    first, second, seen = site.feed(), site.feed(), []
    site.add_filter("new")
    site.raise_flag()
    with once_after(rows, "read", lambda: seen.append(second.poll().stamp)):
        assert first.poll().stamp == "v2"
    assert (seen, second.poll().stamp, second.errors, site.flag) == (["v1"], "v2", [], "false")


def test_jobs_that_see_the_flag_together_make_one_version(site):
    feeds, together = [site.feed() for _ in range(4)], threading.Barrier(4)
    site.add_filter("new")
    site.raise_flag()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda feed: (together.wait(), feed.poll()), feeds))
    assert [last_filter(feed) for feed in feeds] == [("new", "v2")] * 4
    assert (site.flag, site.store.version().number) == ("false", 2)


def test_invalid_rules_keep_the_last_good_version_and_every_job_says_so_once(site, caplog):
    feeds = [site.feed(), site.feed()]
    site.add_filter("broken", "/(")
    site.raise_flag()
    for _ in range(2):
        assert [feed.poll().stamp for feed in feeds] == ["v1", "v1"]
        site.now += RECHECK_SECONDS
    assert site.flag == "false"
    assert ["filters 'broken'" in record.getMessage() for record in caplog.records] == [True] * 2
    site.sql("UPDATE filters SET pattern = '/mended' WHERE name = 'broken'")
    site.raise_flag()
    assert [(feed.poll().stamp, feed.errors) for feed in feeds] == [("v2", [])] * 2


def test_a_mysql_outage_keeps_the_rules_and_the_flag(site, tmp_path, caplog):
    with running(tmp_path, MySql) as own:
        store = RuleStore(Database.at(own.database_url()))
        feed = site.feed(store)
        with store._database.connect() as connection:
            connection.exec_driver_sql("INSERT INTO filters (name, pattern) VALUES ('new', '/n')")
            connection.commit()
        before = feed.poll()
    site.raise_flag()
    assert feed.poll() is before
    assert site.flag == "true"
    assert f"MySQL at {LOOPBACK}:{own.mysql_port}" in feed.errors[0]
    assert feed.errors[0] in caplog.text
    stack = Stack(tmp_path, [MySql(own)])
    stack.up()
    try:
        assert (last_filter(feed), feed.errors, site.flag) == (("new", "v2"), [], "false")
    finally:
        store.close()
        stack.down()


@pytest.mark.parametrize("announced", [None, "1", "99", "rubbish"])
def test_a_wrong_announcement_heals_and_moves_no_job_backwards(site, announced):
    site.take(site.draft("new"))
    feed = site.feed()
    assert feed.poll().stamp == "v2"
    site.redis.delete(VERSION_KEY)
    if announced:
        site.redis.set(VERSION_KEY, announced)
    assert (feed.poll().stamp, site.redis.get(VERSION_KEY)) == ("v2", "2")


def test_a_version_that_redis_missed_is_found_in_mysql(site):
    feed = site.feed()
    feed.poll()
    site.take(site.draft("new"))
    assert feed.poll().stamp == "v1"
    site.now += RECHECK_SECONDS
    assert (feed.poll().stamp, site.redis.get(VERSION_KEY)) == ("v2", "2")


def test_without_redis_a_job_follows_mysql_and_says_so(site):
    with dead_port() as port:
        feed = site.feed(notices=Notices.at(f"redis://{LOOPBACK}:{port}"))
        site.take(site.draft("new"))
        assert last_filter(feed) == ("new", "v2")
    assert feed.errors[0].startswith(f"Redis at {LOOPBACK}:{port}")


def test_a_store_restored_from_a_backup_moves_a_job_only_when_something_is_published(site):
    site.take(site.draft("lost"))
    feed = site.feed()
    site.sql("DELETE FROM rule_contents WHERE number = 2")
    site.sql("DELETE FROM rule_versions WHERE number = 2")
    assert last_filter(feed) == ("lost", "v2")
    assert "went back to v1" in feed.errors[0]
    site.take(site.draft("anew"), discard_edits=True)
    assert (last_filter(feed), feed.errors) == (("anew", "v2"), [])


def test_a_feed_opens_from_the_settings(site):
    with closing(RuleFeed.open(site.settings)) as feed:
        assert feed.poll() == (site.current(), "v1")
