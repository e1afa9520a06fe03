"""One lake, filled by two runs with messages of every kind."""

import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from crawlwall.lake.tables import QUARANTINE, REQUESTS
from crawlwall.model.errors import UsageError
from crawlwall.model.ingest import Run
from crawlwall.model.lines import Reason
from crawlwall_jobs.ingest import backlog, validate
from crawlwall_jobs.query import answer
from crawlwall_quality.data_docs import of_runs
from tests.lake.deployment import Topic, site_on
from tests.rows import CLIENT, at, combined, event, message

PHONE = "13800138000"
YEAR = 365 * 86_400


def logged(target, request_id, second=0):
    """By another server, whose request ids may be the visitor's."""
    line = {"time": at(second).isoformat(), "remote_addr": CLIENT, "request_id": request_id}
    return json.dumps({**line, "request": f"GET {target} HTTP/1.1", "status": 200})


@pytest.fixture(scope="module")
def site(request, tmp_path_factory):
    with site_on(request, tmp_path_factory.mktemp("lake") / "lake") as site:
        resent, wild = event("/resent"), [event(f"/year/{n}", second=n * YEAR) for n in (-50, 900)]
        send = site.topic.send
        send(resent, resent, *wild, event("/a.css"), event(f"/call?n={PHONE}", user_agent="=1+1"))
        send(*[resent] * 6, event("/" + "x" * 200_000), b"\xff\x00\xfe", None, partition=1)
        send(combined("/plain"), combined("/plain"), f"call {PHONE}", source="web2/access")
        send(message("/course"), source="web3/old")
        wrapped = [f"2026-03-02T12:00:00.123456789Z stdout F {event()}" for _ in range(6)]
        send(*wrapped, source="<b>web4/noise")
        flood = [logged("/flood", "f")] * 6
        send(logged("/one", "a"), logged("/one", "a"), *flood, source="web5/json")
        site.first = site.ingest()
        site.before_the_gate = site.runs.gated()
        send(resent, *wild, event("/later"), partition=1, source="web0/events")
        send(logged("/one", "a"), logged("/other", "a"), flood[0], source="web5/json")
        site.second = site.ingest()
        site.judged = validate(site.settings)
        site.stored = site.rows(REQUESTS)
        yield site


def copies(site, target):
    return sum(row["target"] == target for row in site.stored)


def test_every_message_is_accounted_for_in_its_source(site):
    names = ("format", "lines", "kept", "filtered", "duplicates", "quarantined", "skipped")
    assert {s.source: tuple(getattr(s, name) for name in names) for s in site.first.sources} == {
        "web1/events": ("events, unknown", 15, 4, 1, 7, 2, 1),
        "web2/access": ("combined", 3, 2, 0, 0, 1, 0),
        "web3/old": ("course", 1, 1, 0, 0, 0, 0),
        "<b>web4/noise": ("unknown", 6, 0, 0, 0, 6, 0),
        "web5/json": ("json", 8, 7, 0, 1, 0, 0),
    }
    assert sum(row["batch"] == 1 for row in site.stored) == 15
    assert [run.sources for run in site.judged] == [site.first.sources, site.second.sources]


def test_an_event_is_stored_once_however_often_and_late_it_is_resent(site):
    assert [copies(site, t) for t in ("/resent", "/year/-50", "/year/900", "/later")] == [1] * 4
    assert {s.server: s.requests for s in site.second.servers} == {"web1": 1, "web5": 2}


def test_a_visitor_cannot_hide_behind_an_id_and_lines_without_one_are_all_kept(site):
    assert [copies(site, t) for t in ("/one", "/other", "/flood", "/plain")] == [1, 1, 7, 2]


def test_filtered_requests_are_stored_whole_with_a_flag(site):
    assert [(r["target"], r["rule_set"]) for r in site.stored if r["filtered"]] == [
        ("/a.css", "v1")
    ]


def test_rejects_are_quarantined_and_nothing_personal_is_stored(site):
    rejects = site.rows(QUARANTINE)

    assert len(rejects) == 9
    assert [(r["partition"], r["offset"]) for r in rejects if r["reason"] == Reason.TOO_LONG] == [
        (1, 6)
    ]
    assert "/call?n=~" in str(site.stored)
    assert PHONE not in str([rejects, site.stored])


def test_wild_dates_make_no_partitions_and_only_the_owner_can_read(site):
    assert len(list((site.folder / "requests" / "data").iterdir())) <= 2  # Midnight may pass.
    assert {stat.S_IMODE(table.stat().st_mode) for table in site.folder.iterdir()} == {0o700}


def test_batches_wait_for_the_gate_which_withholds_only_the_failing_source(site):
    assert site.before_the_gate == (0, [], None)
    assert site.runs.gated() == (2, [(1, 1, "<b>web4/noise")], site.second.started_at)
    assert site.runs.gated(after=1).withheld == []
    assert validate(site.settings) == []


def test_the_data_docs_come_from_mysql_and_show_names_as_text(site):
    page = of_runs(site.runs.named("a run"))

    assert "The quality gate failed" in page
    assert "6 of 6 lines could not be read" in page
    assert "A container runtime" in page
    assert "Requests are dated up to" in page
    assert "Validated by Great Expectations" in page
    assert "&lt;b&gt;web4" in page
    assert "<b>web4" not in page


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM requests",
        "WITH a AS (SELECT 1) INSERT OVERWRITE requests SELECT * FROM requests LIMIT 0",
        "SET",
        "SELECT nothing FROM requests",
    ],
)
def test_only_a_valid_query_is_run(site, statement):
    with pytest.raises(UsageError, match="Give one SELECT"):
        answer(site.lake, statement)


def command(site, *arguments, without=(), output=subprocess.PIPE, **others):
    settings = {"home": site.settings.home, "lake_url": site.folder}
    settings |= {"kafka_port": site.settings.kafka_port, "kafka_topic": site.topic.name}
    settings |= others
    variables = {f"CRAWLWALL_{name.upper()}": str(value) for name, value in settings.items()}
    return subprocess.run(
        [Path(sys.executable).with_name("crawlwall"), "lake", *arguments],
        env={**os.environ, **site.store.environment, **variables, **dict.fromkeys(without, "/no")},
        stdout=output,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_piped_query_is_csv_that_holds_no_formula(site):
    query = "SELECT time, user_agent a, -1 a, map('k', 1) m FROM requests WHERE path = '/call';"

    done = command(site, "sql", query)

    assert done.stdout == 'time,a,a,m\n2026-03-02T12:00:00Z,\'=1+1,-1,"{""k"":1}"\n', done.stderr


@pytest.mark.long
def test_a_query_ends_quietly_when_its_reader_has_had_enough(site):
    with subprocess.Popen(["head", "-1"], stdin=subprocess.PIPE) as head:
        done = command(site, "sql", "SELECT * FROM range(300000)", output=head.stdin)

    assert (done.returncode, done.stderr) == (1, "")


def test_an_idle_run_needs_no_java_and_is_recorded(site):
    done = command(site, "ingest", without=["JAVA_HOME"])

    assert (done.returncode, done.stdout[:15]) == (0, "Read 0 messages"), done.stderr
    assert [run.quality.passed for run in site.runs.named("")] == [True]
    site.topic.send(event(), event())
    assert backlog(site.settings) == 2


def test_a_run_that_fails_still_has_the_gate_judge_what_is_stored(site):
    site.runs.record(Run(name="stored earlier", topic=site.topic.name))

    done = command(site, "ingest", without=["JAVA_HOME"], kafka_topic=Topic(site.settings).name)

    assert (done.returncode, "Java is not in /no" in done.stderr) == (1, True), done.stderr
    assert site.runs.unjudged() == []
