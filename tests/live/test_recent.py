from datetime import timedelta

import pytest

from crawlwall_jobs.live.recent import SCHEMA, Recent
from tests.rows import START, at


@pytest.fixture
def filled(spark, tmp_path):
    recent = Recent(spark, tmp_path, "topic", START)
    for n in (-600, *range(7)):
        row = spark.sql(f"""select inline(array(from_json('{{"line": {n}}}', '{SCHEMA}')))""")
        recent.add(recent.write(row), rows=1, newest=at(n), position=at(n))
    return recent


def lines(recent):
    return sorted(row.line for row in recent.read(recent.pieces).collect())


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
    first.add(name, rows=1, newest=at(5), position=at(5))
    if fault == "index":
        (tmp_path / "index.json").write_text("")
    if fault == "piece":
        next((tmp_path / name).iterdir()).write_bytes(b"")
    since = START + timedelta(hours=fault == "long ago")
    recent = Recent(spark, tmp_path, "other" if fault == "other topic" else "topic", since)
    assert (recent.pieces, recent.position) == ((), since)
    assert not list(tmp_path.glob("piece-*"))
