import json
import time

from crawlwall.decisions.redis_copy import EDGES
from crawlwall.health import LiveStatus, report
from crawlwall.lake.runs import open_runs
from crawlwall.model.ingest import Run
from crawlwall.model.lines import Reason
from crawlwall.model.quality import Problem, QualityResult, SourceProfile
from crawlwall.reports.daily import recent
from tests.decisions.desk import HOUR, now


def test_the_overview_gives_a_sites_traffic_the_lag_and_each_servers_sync(ann, desk):
    counts = {"people": 600, "verified": 100, "declared": 0, "stopped": 300, "refused": 200}
    period = {"start": now() - HOUR, "peak_connections": 17, **counts}
    places = [("shop", ""), ("shop", "web1"), ("other", "")]
    with desk.ledger.reading() as connection:
        recent.add(connection, [period | {"site": a, "server": b} for a, b in places])
        connection.commit()
    desk.redis.hset(EDGES, "web1", json.dumps({"synced_at": (time.time() - 600) * 1000}))
    live = {"lag_seconds": 42, "lag_events": 9000, "batch_events": 500, "batch_seconds": 0.5}
    report(desk.redis, LiveStatus(reported_at=now(), rule_set="v1", **live))
    shown = ann.reads("/", site="shop")
    assert "1,000 requests: 60% people, 10% verified crawlers, 20% stopped, 10% would" in shown
    assert "web1 1,000 200 17 0 10 min ago" in shown
    assert "Lag 42 s 9,000 events waiting" in shown
    assert "Throughput 1,000/s" in shown
    assert "v2 the live job still has v1" in shown


def test_quality_lists_runs_with_their_data_docs_and_the_quarantine_by_reason(ann, desk):
    failure = Problem(source="web1", check="parsed", message="Too few lines.", closes_gate=True)
    with open_runs(desk.site.settings) as runs:
        for hours, problems in [(30, []), (2, []), (1, [failure])]:
            source = SourceProfile(source="web1", format="x", lines=9, rejects={Reason.BAD_TIME: 4})
            run = Run(topic="t", started_at=now() - hours * HOUR, sources=[source])
            runs.record(run)
            runs.judge(run, QualityResult(checks=[], problems=problems))
    assert "Quality gate Failed" in ann.reads("/")
    assert "The time cannot be read 8 lines" in ann.reads("/quality")
    assert "The time cannot be read 12 lines" in ann.reads("/quality", last="7d")
    failed = ann.get("/quality", failed=1).text
    assert (failed.count("Data Docs"), f"/ingests/{run.id}" in failed) == (1, True)
    assert "read 9 messages" in ann.reads(f"/ingests/{run.id}")
    assert ann.get("/quality", before=run.started_at.isoformat()).text.count("Data Docs") == 2
