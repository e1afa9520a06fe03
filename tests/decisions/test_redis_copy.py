import shutil
from contextlib import closing

import pytest

from crawlwall.decisions import entries, manual, redis_copy
from crawlwall.decisions.ledger import Ledger
from crawlwall.decisions.redis_copy import EPOCH, MARK
from crawlwall.decisions.rows import Selection
from crawlwall_cli.stack.redis import Redis
from crawlwall_cli.stack.stack import Stack
from tests.decisions.desk import CRAWLER, HOUR, OTHER, crowd, desk_at, finding, now
from tests.services import running


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(entries, "PAGE", 4)


def unblock(desk, key, ledger=None):
    assert manual.unblock(ledger or desk.ledger, key, None, "ann", "").lifted


def interrupt(monkeypatch, desk, script, action, skipping=0):
    """Let `action` happen once, between reading the ledger and writing that to Redis."""
    run, seen = desk.ledger.copy._run, []

    def late(each, *arguments):
        seen.append(each)
        if each == script and seen.count(script) == skipping + 1:
            action()
        return run(each, *arguments)

    monkeypatch.setattr(desk.ledger.copy, "_run", late)


def test_the_stream_tells_each_change_once_under_consecutive_numbers(desk):
    desk.enforce("fast")
    desk.sync.step()
    epoch = desk.redis.get(EPOCH)
    desk.record(*crowd(9), finding(policy="mild"))
    manual.lift(desk.ledger, Selection(), "ann", "")
    desk.sync.step()

    changes = desk.changes()
    assert [number for number, *_ in changes] == [f"{n}-0" for n in range(1, 19)]
    assert [bool(value) for *_, value in changes] == [True] * 9 + [False] * 9
    assert (desk.entries(), desk.redis.get(EPOCH)) == ({}, epoch)


def test_a_flushed_redis_is_rebuilt_with_remaining_times_and_without_what_ended(desk):
    desk.enforce()
    desk.record(finding(OTHER, at=now() - 2 * HOUR), at=now() - 2 * HOUR)
    desk.record(*crowd(9), finding())
    unblock(desk, CRAWLER)
    desk.sync.step()
    before, epoch = desk.entries(), desk.redis.get(EPOCH)

    desk.redis.flushdb()
    desk.sync.step()

    assert len(before) == 9
    assert desk.entries() == before
    for entry, (_, until, _) in before.items():
        assert desk.redis.pexpiretime(f"crawlwall:1:d:{entry}") == int(until)
    assert desk.redis.get(EPOCH) not in (None, epoch)


@pytest.mark.parametrize("script", [redis_copy._APPLY, redis_copy._LOAD], ids=["push", "rebuild"])
def test_a_slow_writer_cannot_revive_what_another_lifted(desk, monkeypatch, script):
    desk.enforce()
    if script == redis_copy._LOAD:
        desk.redis.flushdb()
    with closing(Ledger.open(desk.site.settings)) as other:
        interrupt(monkeypatch, desk, script, lambda: unblock(desk, CRAWLER, other))
        desk.record(finding(), finding(OTHER))
    assert set(desk.stopped()) == {OTHER}


def test_a_flush_during_a_rebuild_starts_it_again(desk, monkeypatch):
    desk.enforce()
    desk.record(*crowd(9))
    desk.redis.flushdb()
    interrupt(monkeypatch, desk, redis_copy._LOAD, desk.redis.flushdb, skipping=1)

    desk.sync.step()
    assert len(desk.entries()) == 9
    assert not desk.redis.exists(EPOCH), "nginx must wait for the config"
    desk.sync.step()
    assert desk.redis.exists(EPOCH)


def test_a_rebuild_whose_process_died_is_not_taken_for_complete_and_is_done_again(
    desk, monkeypatch
):
    def die():
        raise KeyboardInterrupt

    desk.enforce()
    desk.record(*crowd(9))
    desk.redis.flushdb()
    interrupt(monkeypatch, desk, redis_copy._LOAD, die, skipping=1)
    with pytest.raises(KeyboardInterrupt):
        desk.sync.step()

    assert not desk.sync.step()
    assert not desk.redis.exists(EPOCH)
    assert desk.redis.ttl(MARK) > 0
    desk.redis.pexpire(MARK, 0)
    assert desk.sync.step()
    assert len(desk.entries()) == 9


def test_redis_follows_a_ledger_that_was_restored_from_a_backup(desk):
    desk.enforce()
    [kept] = desk.record(finding())
    desk.record(finding(OTHER))
    desk.redis.set("another program's", 1)
    desk.site.sql(f"DELETE FROM ledger_decisions WHERE change_id > {kept.change}")
    desk.site.sql(f"DELETE FROM ledger_audit WHERE id > {kept.change}")

    desk.record(finding("192.0.2.1"))

    assert set(desk.stopped()) == {CRAWLER, "192.0.2.1"}
    assert desk.redis.exists("another program's")


def test_a_redis_restored_from_an_old_dump_is_corrected_and_nginx_told(mysql_url, tmp_path):
    with running(tmp_path, Redis) as settings, desk_at(mysql_url, settings.redis_address()) as desk:
        service = Redis(settings)
        stack, files = Stack(tmp_path, [service]), service.folder / "appendonlydir"
        desk.enforce()
        desk.record(finding())
        desk.sync.step()
        epoch = desk.redis.get(EPOCH)
        shutil.copytree(files, tmp_path / "dump")
        unblock(desk, CRAWLER)
        desk.record(finding(OTHER))

        stack.down()
        shutil.rmtree(files)
        shutil.move(tmp_path / "dump", files)
        stack.up()
        assert set(desk.stopped()) == {CRAWLER}
        desk.sync.step()

        assert set(desk.stopped()) == {OTHER}
        assert desk.redis.get(EPOCH) not in (None, epoch)
