"""`crawlwall live` as a process, against `scan`."""

import csv
import os
import subprocess
from contextlib import contextmanager
from datetime import datetime, timedelta

import psutil

from crawlwall.decisions.choice import REACTION_MS
from crawlwall.health import connect, live_status
from tests.live.harness import crawl, until
from tests.local_stack import CRAWLWALL, alive


@contextmanager
def live_process(live, log):
    environment = os.environ | live.variables
    with (
        log.open("a") as out,
        subprocess.Popen([CRAWLWALL, "live"], env=environment, stdout=out, stderr=out) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def traffic():
    """Clients at and just over the limits of `web`, in the order of their times."""
    span = {"ago": 40, "seconds": 40}
    lines = [
        *crawl("203.0.113.1", 300, **span),
        *crawl("203.0.113.2", 151, **span),
        *crawl("203.0.113.3", 150, **span),
        *crawl("203.0.113.4", 31, status=404, **span),
        *crawl("203.0.113.5", 101, method="POST", path="/login?n=", referer="/", **span),
        *crawl("203.0.113.6", 500, path="/picture.png?n=", **span),
        *(line for n in (1, 2) for line in crawl(f"2001:db8::{n}", 80, path=f"/{n}/", **span)),
    ]
    return sorted(lines, key=lambda line: line.partition('"time":')[2])


def test_live_decides_as_scan_does_across_a_kill(live, tmp_path):
    log = tmp_path / "live.log"
    with connect(live.settings, 5) as redis:
        with live_process(live, log) as first:
            until(lambda: "Judging by rules v1" in log.read_text() or first.poll() is not None)
            second = subprocess.run(
                [CRAWLWALL, "live"], env=os.environ | live.variables, capture_output=True, text=True
            )
            assert (second.returncode, "already runs" in second.stderr) == (1, True)

            lines = traffic()
            live.send(lines[:700], key="in order")
            until(lambda: live.decisions() or first.poll() is not None)
            children = psutil.Process(first.pid).children(recursive=True)
            live.send(lines[600:900], key="in order")
            first.kill()
        until(lambda: not alive(children))
        live.send(lines[800:], key="in order")
        with live_process(live, log) as again:
            until(lambda: len(live.decisions()) >= 5 or again.poll() is not None)
            until(lambda: (status := live_status(redis)) and status.ready and not status.lag_events)
    assert again.returncode == 0, log.read_text()

    (tmp_path / "events.jsonl").write_text("\n".join(lines))
    subprocess.run(
        [CRAWLWALL, "scan", tmp_path / "events.jsonl", "--out", tmp_path / "scan"], check=True
    )
    with (tmp_path / "scan" / "decisions.csv").open() as file:
        scanned = [
            (r["key"], r["policy"], r["reason"], datetime.fromisoformat(r["decided_at"]))
            for r in csv.DictReader(file)
        ]
    assert len(scanned) == 5
    assert sorted(scanned) == sorted(
        (d.key, d.policy, d.reason, d.found_at + timedelta(milliseconds=REACTION_MS))
        for d in live.decisions()
    )
