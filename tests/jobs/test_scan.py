"""A scan's stages together, in the tests' own Spark session."""

import csv
import gzip
import json
from collections import Counter
from ipaddress import ip_network
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from crawlwall.logs.known_ranges import cdn_ranges
from crawlwall.logs.survey import survey
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.scan import ScanOptions
from crawlwall.settings import load_settings
from crawlwall_jobs.progress import Progress
from crawlwall_jobs.scan.report import report
from crawlwall_jobs.scan.run import judge
from crawlwall_jobs.scan.workspace import Workspace
from tests.logs.saved import save
from tests.rows import CLIENT, QUERY_PAGE, at, combined, event, message

OUTCOMES = ("kept", "filtered", "quarantined", "duplicates", "skipped")
CRAWL = [combined(f"/item/{n}", second=n) for n in range(200)]


@pytest.fixture
def scan(spark, tmp_path):
    def run(log, **options):
        if isinstance(log, list):
            (tmp_path / "access.log").write_text("\n".join(log))
            log = tmp_path / "access.log"
        asked = ScanOptions(logs=[str(log)], out=tmp_path / "o[u]t *%20 结果:", **options)
        settings = load_settings()
        with Workspace.create(asked, settings).owned() as workspace:
            judge(spark, workspace, settings, survey(asked, settings, tmp_path), Progress())
            report(spark, workspace)
        return asked.out, json.loads((asked.out / "summary.json").read_text())

    return run


def table(path):
    if path.is_dir():
        return [
            row
            for part in sorted(path.iterdir())
            for row in pq.ParquetFile(part).read().to_pylist()
        ]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_lessons_crawler_keeps_only_its_queries_and_shows_a_gap_of_a_second(scan):
    targets = [QUERY_PAGE, *(f"/a.{kind}" for kind in ("html", "js", "css", "png", "jpg"))]
    lines = [message(target, second=second) for second in range(60) for target in targets]

    out, summary = scan(lines, preset="airline", window="6s", slide="2s", indicators=True)

    assert (summary["kept"], summary["filtered"]) == (60, 300)
    assert {row["target"] for row in table(out / "requests")} == {QUERY_PAGE}
    windows = table(out / "indicators")
    assert sorted(row["window_start"] for row in windows) == [at(s) for s in range(-4, 60, 2)]
    assert {(r["scope"], r["key"], r["min_critical_gap_ms"]) for r in windows} == {
        ("client", CLIENT, 1000)
    }
    assert summary["servers"] == [{"server": "192.0.2.10", "requests": 360, "peak_connections": 3}]


def test_a_request_in_two_logs_is_kept_once_whichever_tasks_read_them(scan, tmp_path):
    events = [event(f"/{n}.{'css' if n % 3 else 'html'}", second=n) for n in range(9000)]
    save(tmp_path / "logs" / "a.log", [*events, events[0], "junk"])
    save(tmp_path / "logs" / "b.log", [*events[3000:], event("/own")])
    save(tmp_path / "logs" / "c.log", [combined()] * 2)

    out, summary = scan(tmp_path / "logs")

    assert [summary[name] for name in OUTCOMES] == [3003, 6000, 1, 6001, 0]
    sources = Counter(Path(row["source"]).name for row in table(out / "requests"))
    assert sources == {"a.log": 3000, "b.log": 1, "c.log": 2}


def test_every_output_tells_the_same_story(scan):
    monitor = [combined(client="198.51.100.9", method="HEAD", second=n * 300) for n in range(20)]
    lines = [*CRAWL, "", "junk 13800138000", combined("/a.css"), *monitor]

    out, summary = scan(lines, verdicts=True, site="shop")

    assert [summary[name] for name in ("lines", *OUTCOMES)] == [223, 220, 1, 1, 0, 1]
    [decision] = table(out / "decisions.csv")
    assert decision == {
        "scope": "client",
        "key": CLIENT,
        "action": "challenge",
        "decided_at": "2026-03-02T12:02:35Z",
        "until": "2026-03-02T16:02:35Z",
        "policy": "fast-crawl",
        "score": "1",
        "reason": "Within 5m, this client showed 151 different pages without a referer "
        "(limit 150).",
        "rule_set": summary["rule_set"],
        "site": "shop",
    }
    verdicts = [row["action"] for row in table(out / "verdicts.csv") if row["client"] == CLIENT]
    assert verdicts == ["allow"] * 156 + ["challenge"] * 44
    assert summary["stopped"] == 44
    [reject] = table(out / "quarantine")
    assert (reject["line"], reject["text"][:6]) == (202, "junk ~")
    page = (out / "report.html").read_text()
    assert all(text in page for text in (decision["reason"], "/item/150", "about every 5m"))
    assert not any(b"13800138000" in f.read_bytes() for f in out.rglob("*") if f.is_file())


def test_a_failed_gate_issues_no_decision(scan):
    out, summary = scan(CRAWL + ["junk"] * 100, verdicts=True)

    assert table(out / "decisions.csv") == []
    assert {row["action"] for row in table(out / "verdicts.csv")} == {"allow"}
    assert [problem["closes_gate"] for problem in summary["quality"]["problems"]] == [True]


def test_what_a_visitor_sends_cannot_close_the_gate(scan):
    queries = [message(second=n) for n in range(120)]
    sent = [message(agent="#CS#"), message(agent="a" * 200_000), message(body="a\n" * 9)] * 60

    out, summary = scan([*queries, *sent, message(second=10**8)], preset="airline")

    assert summary["quarantined"] > summary["kept"]
    assert [row["key"] for row in table(out / "decisions.csv")] == [CLIENT]


def test_a_log_with_nothing_to_keep_and_rules_without_policies_give_empty_tables(scan, tmp_path):
    rules = tmp_path / "rules.yaml"
    rules.write_text("filters:\n  - {name: styles, pattern: '.*css'}\n")

    out, summary = scan([combined("/a.css").rsplit(' "-"')[0]], rules=str(rules), indicators=True)

    assert [table(out / name) for name in ("requests", "indicators", "decisions.csv")] == [[]] * 3
    assert summary["null_indicators"]["user_agents"] == ["common"]


@pytest.mark.parametrize(
    "name", ["behind-cdn-2025", "blogs-2016", "form-bots", "scrambled-times", "small-business"]
)
def test_every_line_of_a_real_log_is_accounted_for(scan, public_data, name):
    log = public_data / "logs" / f"{name}.log.gz"

    out, summary = scan(log)

    lines = gzip.decompress(log.read_bytes()).rstrip(b"\n").count(b"\n") + 1
    assert summary["lines"] == sum(summary[outcome] for outcome in OUTCOMES) == lines
    assert summary["quarantined"] <= 1
    assert summary["quality"]["problems"] == []
    assert (
        sum(pq.read_metadata(f).num_rows for f in (out / "requests").iterdir()) == summary["kept"]
    )
    keys = [ip_network(r["key"]) for r in table(out / "decisions.csv") if r["scope"] != "group"]
    assert not any(
        k.overlaps(ip_network(cidr)) for k in keys for cidr in cdn_ranges()["cloudflare"]
    )
    if name == "behind-cdn-2025":
        assert round(summary["shielded"]["cdn"] / lines, 2) == 0.70
        assert "could not be judged" in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "web", "rules": "a.yaml"}, "not both"),
        ({"preset": "shop"}, "no preset is named"),
        ({"window": "2s", "slide": "6s"}, "gaps between windows"),
        ({"window": "1d", "slide": "1s"}, "use a longer slide"),
    ],
)
def test_wrong_options_are_refused_before_anything_is_written(tmp_path, options, cause):
    with pytest.raises(CrawlwallError, match=cause):
        Workspace.create(ScanOptions(logs=["a.log"], out=tmp_path / "out", **options))

    assert list(tmp_path.iterdir()) == []
