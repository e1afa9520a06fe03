import csv
import html
import io
import re
from contextlib import closing
from datetime import date

import pytest

from crawlwall.model.imports import Orders
from crawlwall.reports.daily import store, tables
from crawlwall.rules.files import parse_draft, preset_path
from crawlwall.rules.store.database import Database
from crawlwall_console.pages.reports.contents import Name
from tests.console.hosting import console_at, words

FIRST, SECOND = date(2026, 3, 1), date(2026, 3, 2)
HOSTILE = "=cmd|<script>alert(1)</script>"


def rows(table, *lines):
    names = [column.name for column in table.c][1:]
    return table, [dict(zip(names, line, strict=True)) for line in lines]


FIGURES = dict(
    [
        rows(
            tables.traffic,
            ("shop", HOSTILE, "people", 60, 0, 3_000_000, 60, 9000, 7),
            ("shop", HOSTILE, "stopped", 40, 10, 1_000_000, 40, 3000, 9),
            ("other", "web", "people", 5, 0, 5, 0, 0, 0),
        ),
        rows(
            tables.crawlers,
            ("shop", "ai", "Acme", "AcmeBot", 30, 10, 900_000, 30, 2500),
            ("shop", "undeclared", "", "", 10, 0, 100_000, 0, 0),
        ),
        rows(
            tables.funnel,
            ("shop", "", "", "people", "query", 0, 20),
            ("shop", "", "", "people", "booking", 1, 5),
            ("shop", "flight", "domestic", "people", "query", 0, 8),
            ("shop", "flight", "domestic", "people", "booking", 1, 4),
        ),
        rows(
            tables.demand,
            ("shop", "", "", "people", 50, 50, 5, 4, 20, 25, 3),
            ("shop", "", "", "crawlers", 990, 950, 5, 0, 2, 33, 60),
        ),
        rows(tables.orders, ("shop", "people", 25, 20)),
        rows(tables.targets, ("shop", "page", HOSTILE, 9, 1), ("shop", "route", "CAN → PEK", 3, 3)),
        rows(
            tables.holding,
            ("shop", "requests", "contact", "~abc~", 5, 1, 2),
            ("shop", "orders", "contact", "~def~", 4, 0, 1),
        ),
    ]
)


@pytest.fixture
def filled(desk):
    desk.publish(preset_path("airline").read_text())
    desk.record()
    with (
        closing(Database.at(desk.site.settings.database_url())) as ours,
        ours.connect() as connection,
    ):
        for day in (FIRST, SECOND):
            store.replace(connection, day, store.Basis("UTC", 1, 0), FIGURES)
        connection.commit()


def table(ann, name, sheet, **query):
    answer = ann.get(f"/reports/{name}", csv=sheet, **query)
    assert answer.headers["content-type"].startswith("text/csv"), words(answer)
    return [",".join(row) for row in csv.reader(io.StringIO(answer.text))][1:]


def test_each_table_sums_its_sites_days(filled, ann):
    expected = {
        ("traffic", "servers"): [f"'{HOSTILE},120,0,0,80,20,0.4,9,8000000,2000000,24.0,6.0"],
        ("cost", "categories"): ["ai,60,20,1800000,5.0", "undeclared,20,0,200000,"],
        ("cost", "operators"): ["Acme,60,20,1800000,5.0", ",20,0,200000,"],
        ("funnel", "sessions"): ["all,people,40,10,0.25"],
        ("look-to-book", "days"): [f"{day},1000,10,100.0,50,5,10.0" for day in (FIRST, SECOND)],
        ("frequency", "tags"): ["all,crawlers,1980,4,495.0,30.0,60", "all,people,100,40,2.5,2.0,3"],
        ("most-crawled", "pages"): [f"'{HOSTILE},18,2,0.9"],
        ("seat-holding", "contacts"): ["~abc~,8,10,2,2,2"],
    }
    assert {key: table(ann, *key) for key in expected} == expected
    assert table(ann, "funnel", "sessions", split="flight", first=SECOND) == [
        "domestic,people,8,4,0.5"
    ]
    assert table(ann, "traffic", "days", site="other", last=FIRST) == [
        f"{FIRST},5,0,0,0,0,0.0,,5,0,,"
    ]


def test_every_page_shows_text_as_text_and_links_to_its_files(filled, ann):
    for name in set(Name) - {Name.THROUGHPUT}:
        page = ann.get(f"/reports/{name}", first="2025-06-01")
        assert ("<script" in page.text, "<svg" in page.text) == (False, True), name
        files = re.findall(r'href="([^"]*csv=[^"]*)"', page.text)
        assert {ann.client.get(html.unescape(url)).status_code for url in files} == {200}
    assert HOSTILE in ann.reads("/reports")
    assert "with crawlers 100.0 Ratio without crawlers 10.0" in ann.reads("/reports/look-to-book")
    assert "Crawlers' bytes 2.0 MB Share of all bytes 25%" in ann.reads("/reports/cost")


def test_a_site_with_imported_orders_takes_its_bookings_from_them(filled, desk):
    orders = {"shop": Orders(table="orders", booked_at="made", paid="paid")}
    with console_at(desk.site.settings.model_copy(update={"report_orders": orders})) as console:
        ann = console.user()
        assert table(ann, "look-to-book", "days", last=FIRST) == [f"{FIRST},1000,25,40.0,50,25,2.0"]
        assert table(ann, "seat-holding", "contacts") == ["~def~,8,8,0,1,2"]


def test_an_empty_report_says_how_to_get_one_and_its_example_is_valid(ann):
    assert all("No report has been made yet" in ann.reads(f"/reports/{name}") for name in Name)
    for name, step in (("funnel", "payment"), ("most-crawled", "query")):
        example = re.search(r"(?s)<pre>(.*)</pre>", ann.get(f"/reports/{name}").text)[1]
        assert parse_draft(html.unescape(example).encode(), name).rules.tags[-1].value == step


def test_a_wrong_range_or_table_is_refused(ann):
    for query in (
        {"first": "x"},
        {"last": "0001-01-01"},
        {"first": "2001-01-01"},
        {"first": "2999-01-01"},
    ):
        assert ann.get("/reports", **query).status_code == 400
    assert ann.get("/reports/cost", csv="nothing").status_code == 404
