from contextlib import closing
from datetime import date

import pytest

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.reports.daily import erasing, store, tables
from crawlwall.rules.store.database import Database
from crawlwall_jobs.transfer import exporting

FIRST, SECOND = date(2026, 3, 1), date(2026, 3, 2)


def holder(name, site="广州😀 '\\"):
    counts = {"bookings": 2**62, "payments": 0, "clients": 1}
    return {"site": site, "source": "orders", "scope": "user", "holder": name, **counts}


def test_only_changed_days_go_out_checked_and_over_nobody_elses_table(ends, spark, monkeypatch):
    def export():
        return exporting.export_reports(spark, ends.server, ends.settings)

    def assert_equal():
        for table in ("report_holding", "report_days"):
            copied = ends.sql(f"SELECT * FROM crawlwall_{table}")
            assert sorted(copied) == sorted(ends.ours.sql(f"SELECT * FROM {table}")) != []

    ends.sql("CREATE TABLE crawlwall_report_days (mine INT)")
    with pytest.raises(UsageError, match="crawlwall_report_days that is not Crawlwall's"):
        export()
    ends.sql("DROP TABLE crawlwall_report_days")

    with closing(Database.at(ends.settings.database_url())) as ours, ours.connect() as connection:
        for day, names in ((FIRST, "ab"), (SECOND, "cd")):
            figures = {tables.holding: [holder(name) for name in names]}
            store.replace(connection, day, store.Basis("UTC", None, 0), figures)
        connection.commit()
        assert export() == "Checked and exported 6 rows of 2 days."
        assert_equal()
        assert export() == "the shop has every day already."
        assert erasing.erase(connection, ["c"], dry_run=True) == 1
        assert erasing.erase(connection, ["c"], dry_run=False) == 1
        connection.commit()

    definition = exporting._definition
    with monkeypatch.context() as patch:
        # As a server would that keeps no fractions of a second.
        patch.setattr(exporting, "_definition", lambda *of: definition(*of).replace("(6)", ""))
        with pytest.raises(CrawlwallError, match="nothing was changed"):
            export()
    assert len(ends.sql("SELECT * FROM crawlwall_report_holding")) == 4

    assert export() == "Checked and exported 2 rows of 1 day."
    assert_equal()
    assert ends.sql("SHOW TABLES LIKE '%_new'") == []


def test_a_day_that_expires_here_stays_there_without_its_seat_holders(ends):
    for table in (tables.days, tables.holding):
        ends.ours.sql(f"DELETE FROM {table.name} WHERE day = '{FIRST}'")
    exporting.export_reports(ends.spark, ends.server, ends.settings)
    assert len(ends.sql("SELECT * FROM crawlwall_report_days")) == 2
    assert ends.sql("SELECT holder FROM crawlwall_report_holding") == [("d",)]
