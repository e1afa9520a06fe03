from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pytest

from crawlwall.logs.packed import Packed
from crawlwall.settings import Settings
from crawlwall_jobs.live import shared
from crawlwall_jobs.live.recent import Recent
from crawlwall_jobs.live.rows import KEPT
from tests.rows import START, at


def add(spark, recent, *rows):
    """Each row has a `time`, and only what the test is about."""
    piece = Packed.of(spark.createDataFrame(pa.Table.from_pylist(list(rows), KEPT)).coalesce(1))
    times = [row["time"] for row in rows]
    recent.add(recent.write(piece), len(rows), min(times), max(times))
    recent.advance(max(times))


@pytest.fixture
def filled(spark, tmp_path):
    recent = Recent(spark, tmp_path, "topic", START)
    for n in (-600, *range(7)):
        add(spark, recent, {"line": n, "time": at(n)})
    return recent


def lines(recent):
    return sorted(row.line for row in recent.read(recent.pieces).rows(KEPT).collect())


def test_pieces_are_merged_outlive_a_crash_and_go_when_they_are_old(spark, filled, tmp_path):
    assert filled.merge(filled.pieces).rows == 6
    assert filled.merge(filled.pieces) is None
    filled.write(filled.read(filled.pieces))  # Never added, as in a crash.

    again = Recent(spark, tmp_path, "topic", at(1))
    assert (lines(again), again.position, again.since) == ([-600, *range(7)], at(6), START)
    assert len(list(tmp_path.glob("piece-*"))) == 3

    again.expire(at(6))
    assert (lines(again), again.since) == ([6], at(6))
    assert len(list(tmp_path.glob("piece-*"))) == 1


@pytest.mark.parametrize("fault", ["other topic", "long ago", "index", "piece"])
def test_what_cannot_be_used_is_read_from_kafka_again(spark, tmp_path, fault):
    first = Recent(spark, tmp_path, "topic", START)
    name = first.write(first.read([]))
    first.add(name, rows=1, oldest=at(5), newest=at(5))
    if fault == "index":
        (tmp_path / "index.json").write_text("")
    if fault == "piece":
        next((tmp_path / name).iterdir()).write_bytes(b"")
    since = START + timedelta(hours=fault == "long ago")
    recent = Recent(spark, tmp_path, "other" if fault == "other topic" else "topic", since)
    assert (recent.pieces, recent.position) == ((), since)
    assert not list(tmp_path.glob("piece-*"))


def test_on_a_cluster_only_the_index_is_in_the_home_folder(spark, filled, tmp_path):
    lake = tmp_path / "it's a 100%25 [lake]"
    settings = Settings(home=tmp_path / "home", lake_url=str(lake))
    recent = Recent(spark, tmp_path, "topic", START, shared.own_folder(spark, settings))
    assert (recent.pieces, list(tmp_path.glob("piece-*"))) == ((), [])
    add(spark, recent, {"line": 9, "time": at(9)})

    again = Recent(spark, tmp_path, "topic", START, shared.own_folder(spark, settings))
    assert lines(again) == [9]
    assert len(list(lake.glob("_live/*/piece-*"))) == 1
    assert (lake / "_live").stat().st_mode & 0o777 == 0o700


def test_a_shared_folder_goes_at_its_owners_word_or_a_day_after_its_last_use(spark, tmp_path):
    homes = [Settings(home=tmp_path / name, lake_url=str(tmp_path)) for name in "ab"]
    folders = [Path(shared.own_folder(spark, home).url.removeprefix("file:")) for home in homes]
    for folder in folders:
        (folder / "piece-1").mkdir(parents=True)

    shared.remove_own(spark, homes[0])
    shared.remove_abandoned(spark, homes[0], datetime.now(UTC) + timedelta(hours=23))
    assert [folder.exists() for folder in folders] == [False, True]
    shared.remove_abandoned(spark, homes[0], datetime.now(UTC) + timedelta(hours=25))
    assert not folders[1].exists()
