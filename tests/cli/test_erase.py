from contextlib import nullcontext

import pytest

from crawlwall_jobs import session
from tests.cli.test_decisions import desk, run
from tests.decisions.desk import CRAWLER, OTHER

__all__ = ["desk", "run"]


@pytest.mark.parametrize(
    "words", ["", f"{CRAWLER} --user 7", "203.0.113.0/24", "--contact CAN", "--user -"]
)
def test_anything_but_one_person_is_wrong_usage(run, words):
    assert "Error: " in run(f"erase {words} --apply", status=2)
    assert "Nobody has been erased." in run("erasures")


def test_nothing_goes_without_apply_and_the_record_names_nobody(
    run, desk, spark, monkeypatch, tmp_path
):
    monkeypatch.setenv("CRAWLWALL_LAKE_URL", str(tmp_path))
    monkeypatch.setattr(session, "spark_session", lambda *_, **__: nullcontext(spark))
    run(f"block {CRAWLER}")
    run(f"allow {OTHER}")

    told = run(f"erase {CRAWLER}")

    assert "1  ledger: decisions\n" in told
    assert "That ends 1 active decision." in told
    assert "The rules name" not in told
    assert list(desk.stopped()) == [CRAWLER]
    assert "The rules name" in run(f"erase {OTHER}")

    done = run("erase - --apply --author ann --reason", f"{CRAWLER} asked", typed=f"{CRAWLER}\n")

    assert "Erasure 1 removed:" in done
    assert desk.stopped() == {}
    assert "address  by ann  2 rows  [erased] asked" in run("erasures")
