"""`scan`, `parse` and `rules backtest` as whole processes."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.rows import CLIENT, combined, message

COMMAND = Path(sys.executable).with_name("crawlwall")
CRAWL = "".join(f"{combined(f'/item/{n}', second=n)}\n" for n in range(200))


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("access.log").write_text(CRAWL)


def crawlwall(*arguments, stdin="", **environment):
    return subprocess.run(
        [COMMAND, *arguments],
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )


def messages(result):
    """Without the progress lines that a slow machine gets."""
    return [line for line in result.stderr.splitlines() if not line.endswith(" s)")]


def entries():
    return sorted(path.name for path in Path().iterdir())


def test_in_any_shell_a_scan_prints_a_short_summary_and_nothing_of_spark():
    Path("numpy.py").write_text("raise SystemExit('a download was run')")
    shell = {"TZ": "Asia/Kolkata", "LC_ALL": "C", "SPARK_HOME": "/no", "PYSPARK_PYTHON": "false"}

    result = crawlwall("scan", "-", "--out", "out", stdin=CRAWL, **shell)

    assert (result.returncode, messages(result)) == (0, [])
    assert result.stdout.splitlines() == [
        "200 lines in 1 file: 200 kept, 0 filtered, 0 quarantined, 0 duplicates, 0 skipped.",
        "1 decision on 1 crawler would have stopped 44 of the kept requests (22.0%).",
        f"Report: {Path('out/report.html').absolute()}",
    ]
    assert "2026-03-02T12:02:35Z" in Path("out/decisions.csv").read_text()
    assert json.loads(Path("out/summary.json").read_text())["first"] == "2026-03-02T12:00:00Z"
    assert entries() == ["access.log", "numpy.py", "out"]


def test_a_failed_gate_exits_with_1_and_says_what_to_fix_in_plain_text():
    Path("\x1b[2J[red].log").write_text(CRAWL + "junk\n" * 100)

    result = crawlwall("scan", "\x1b[2J[red].log", "--out", "out")

    assert result.returncode == 1
    assert "no decision was issued" in result.stderr
    assert "[2J[red].log" in result.stderr
    assert "crawlwall parse" in result.stderr
    assert "\x1b" not in result.stderr + result.stdout
    assert Path("out/quality/index.html").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["missing.log", "--out", "out"], 1, "missing.log"),
        (["access.log", "--out", "."], 2, "not a scan's output"),
        (["access.log", "--out", "out", "--window", "soon"], 2, "--window: 'soon' is not"),
        (["access.log", "--out", "out", "--trusted-proxy", "cloudfare"], 2, "cloudflare"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(arguments, status, cause):
    result = crawlwall("scan", *arguments)

    [line] = messages(result)
    assert (result.returncode, cause in line) == (status, True)
    assert entries() == ["access.log"]


def test_a_failure_in_spark_is_one_line_with_its_cause():
    result = crawlwall("scan", "access.log", "--out", "out", "--master", "nonsense")

    [line] = messages(result)
    assert (result.returncode, "Spark failed: Master must" in line) == (1, True)
    assert entries() == ["access.log"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_scan_leaves_no_result_and_no_process(how):
    scan = psutil.Popen(
        [COMMAND, "scan", "access.log", "--out", "out"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not list(Path().glob(".out.unfinished-*/lines")):
        assert scan.poll() is None
        time.sleep(0.05)
    children = scan.children(recursive=True)

    scan.send_signal(how)

    assert "Traceback" not in scan.communicate()[1]
    _, left = psutil.wait_procs(children, timeout=30)
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
    if how is signal.SIGKILL:
        crawlwall("scan", "missing.log", "--out", "out")
    assert entries() == ["access.log"]


def test_parse_prints_requests_in_order_and_rejects_apart():
    Path("a.log").write_text(f"{combined('/a.css', agent=chr(0x9B))}\njunk\n\n")
    Path("b.log").write_text(message("/b"))
    Path("c.log").write_text(combined("/中"))

    result = crawlwall("parse", "a.log", "b.log", "c.log", TZ="America/St_Johns")

    requests = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(r["source"], r["target"]) for r in requests] == [
        ("a.log", "/a.css"),
        ("b.log", "/b"),
        ("c.log", "/中"),
    ]
    assert {(r["time"], r["client"]) for r in requests} == {("2026-03-02T12:00:00Z", CLIENT)}
    assert requests[0]["user_agent"] == "\x9b"
    assert "\x9b" not in result.stdout
    assert (result.returncode, result.stderr) == (0, "a.log:2: not in this file's format\n")


def test_a_backtest_shows_who_is_newly_stopped_or_released_and_why():
    steady = "".join(f"{combined(client='198.51.100.1', second=n)}\n" for n in range(300))
    Path("access.log").write_text(CRAWL + steady)
    Path("new.yaml").write_text(
        "policies:\n- {name: busy, window: 5m, slide: 5m, action: throttle, "
        "rules: [{indicator: requests, above: 250}]}\n"
    )

    result = crawlwall(
        "rules",
        "backtest",
        "access.log",
        "--before",
        "web",
        "--after",
        "new.yaml",
        "--csv",
        "all.csv",
    )

    assert (result.returncode, messages(result)) == (0, [])
    stopped, released = result.stdout.split("Newly stopped: 1")[1].split("Released: 1")
    assert "198.51.100.1" in stopped
    assert "251 requests (limit 250)" in stopped
    assert CLIENT in released
    assert "151 different pages" in released
    rows = csv.DictReader(Path("all.csv").read_text().splitlines())
    assert [(r["change"], r["stopped_before"], r["stopped_after"]) for r in rows] == [
        ("newly stopped", "0", "44"),
        ("released", "44", "0"),
    ]
