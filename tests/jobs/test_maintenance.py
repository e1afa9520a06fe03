import os
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from pyspark.sql import functions as F

from crawlwall.decisions import manual
from crawlwall.decisions.ledger import Ledger
from crawlwall.lake.lake import Lake
from crawlwall.lake.tables import DECISIONS, INDICATORS, QUARANTINE, REQUESTS
from crawlwall_jobs.ingest import drain
from crawlwall_jobs.maintenance.decisions import copy_decisions
from crawlwall_jobs.maintenance.run import tend
from tests.jobs.ingest.test_drain import REJECT, Killed, kill_at, lines
from tests.lake.conftest import site

__all__ = ["site"]


def append(site, table, files=1, **values):
    rows = site.lake.spark.range(0, files, 1, files)
    rows = rows.select(*(F.lit(value).alias(name) for name, value in values.items()))
    site.lake.fitted(table, rows).writeTo(site.lake.name(table)).append()


def data_files(site, table):
    return set((site.folder / table.name).rglob("*.parquet"))


def test_a_round_compacts_and_expires_and_ingest_goes_on_as_if_nothing_happened(site, monkeypatch):
    # A day on, so that today's snapshots are old.
    now = datetime.now(UTC)
    tomorrow, days = now + timedelta(1), timedelta(1)
    append(site, REQUESTS, target="/expired", stored_at=tomorrow - 31 * days, time=now)
    append(site, REQUESTS, 5, target="/small", stored_at=tomorrow - 30 * days, time=now - 99 * days)
    append(site, QUARANTINE, offset=-1, stored_at=tomorrow - 8 * days)
    for age in (31, 30):
        end = tomorrow - age * days
        append(site, INDICATORS, key=str(age), window_start=end - days, window_end=end)
    site.topic.send(*lines("a"), REJECT)
    with monkeypatch.context() as patch:
        kill_at(patch, Lake, "publish", lambda table: table is QUARANTINE)
        with pytest.raises(Killed):
            site.ingest()
    stray, pending = (site.folder / "requests" / "data" / f"{name}.parquet" for name in "ab")
    stray.touch()
    pending.touch()
    emptied = stray.with_name("stored_at_day=2020-01-01")
    emptied.mkdir()
    for path in {*site.folder.rglob("*")} - {pending}:
        os.utime(path, (0, 0))

    said = list(tend(site.lake, site.settings, tomorrow))

    assert "requests: expired 1 row, compacted 5 files, deleted 7 unused files." in said
    assert (len(data_files(site, REQUESTS)), stray.exists(), pending.exists()) == (3, False, True)
    assert not emptied.exists()
    assert (site.column(QUARANTINE, "offset"), site.column(INDICATORS, "key")) == ([1], ["30"])

    site.topic.send(*lines("b"))
    append(site, REQUESTS, 5, target="/small", stored_at=now)
    real = drain.stage

    def tended_meanwhile(*arguments):
        staged = real(*arguments)
        assert "compacted 0" not in list(tend(site.lake, site.settings, now))[2]
        return staged

    monkeypatch.setattr(drain, "stage", tended_meanwhile)
    assert site.ingest().messages == 1
    assert site.column(REQUESTS, "target") == ["/a", "/b", *["/small"] * 10]


def test_each_decision_is_copied_once_as_it_last_was_even_across_a_kill(site, monkeypatch):
    with closing(Ledger.open(site.settings)) as ledger:
        for address in ("93.184.216.1", "93.184.216.2"):
            manual.block(ledger, address, timedelta(hours=1), None, "ann", "scraping")
        with monkeypatch.context() as patch:
            kill_at(patch, Lake, "publish", lambda _: True)
            with pytest.raises(Killed):
                copy_decisions(site.lake, ledger)
        manual.unblock(ledger, "93.184.216.2", None, "ann", "a customer")

        assert [copy_decisions(site.lake, ledger) for _ in range(2)] == [2, 0]
        originals = {d.reference: d.model_dump(exclude={"samples"}) for d in ledger.changed_since()}

    copies = site.rows(DECISIONS)
    assert sorted(row["state"] for row in copies) == ["enforced", "lifted"]
    assert {r["reference"]: r | {"evidence": tuple(r["evidence"])} for r in copies} == originals
