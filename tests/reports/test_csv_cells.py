import csv

from crawlwall_jobs.tables import write_csv
from tests.rows import at, request, requests_frame


def test_log_text_stays_one_cell_of_text(spark, tmp_path):
    cases = {
        "=cmd|' /C calc'!A0": "'=cmd|' /C calc'!A0",
        " +1": "' +1",
        "-1": "'-1",
        "@SUM(1)": "'@SUM(1)",
        "\t=1": "\ufffd=1",
        "/a;=1+1": "/a;'=1+1",
        '/a,"b"\\': '/a,"b"\\',
        "/a\r\n=1\x1b[2J": "/a\ufffd\ufffd=1\ufffd[2J",
        "/中文?a=-1;b ": "/中文?a=-1;b ",
    }
    frame = requests_frame(spark, [request(n, target=text) for n, text in enumerate(cases)])

    write_csv(frame.orderBy("time").select("target", "status"), tmp_path / "a.csv")

    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        assert [row["target"] for row in csv.DictReader(file)] == list(cases.values())


def test_times_are_utc_with_the_fraction_they_have(spark, tmp_path):
    frame = requests_frame(spark, [request(time=at(s)) for s in (0, 10.25, 20.000125)])

    write_csv(frame.orderBy("time").select("time"), tmp_path / "a.csv")

    assert (tmp_path / "a.csv").read_text().split() == [
        "time",
        "2026-03-02T12:00:00Z",
        "2026-03-02T12:00:10.250Z",
        "2026-03-02T12:00:20.000125Z",
    ]
