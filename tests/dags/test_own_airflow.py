"""The DAGs in someone's own Airflow, which knows the services only through its Connections."""

import json
import re
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import crawlwall_dags
from benchmarks.airflow_api import Run
from benchmarks.waiting import eventually
from crawlwall.decisions.ledger import Ledger
from crawlwall.decisions.redis_copy import EDGES
from crawlwall.lake.runs import open_runs
from crawlwall.rules.files import Draft
from crawlwall.rules.notices import VERSION_KEY
from crawlwall.settings import LOOPBACK
from tests.console.hosting import hidden
from tests.crawlers.publisher import SNAPSHOTS, answer, document, publishing
from tests.dags.feeding import send
from tests.dags.mailbox import mailbox
from tests.dags.own_airflow import OwnAirflow
from tests.local_stack import LocalStack
from tests.rows import event
from tests.rules.deployment import Deployment
from tests.rules.samples import filter_names, rules_of

INGEST, REFRESH, WATCHDOG = "crawlwall_ingest", "crawlwall_rule_refresh", "crawlwall_watchdog"
DAGS = list(Path(crawlwall_dags.__file__).parent.glob("[!_]*.py"))
CRAWLER, PROXY = "198.51.100.9", "192.0.2.1"
ODD_SERVER = "{{ 6 * 7 }} <b>web2</b>"
MAIL = {
    "path": "airflow.providers.smtp.notifications.smtp.SmtpNotifier",
    "arguments": {
        "from_email": "crawlwall@example.com",
        "to": "ops@example.com",
        "subject": "{{ alert.title }}",
        "html_content": "<pre>{{ alert.text }}</pre>",
    },
}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """Set up as docs/own-airflow.md says, beside a stack without a live job."""
    folder = tmp_path_factory.mktemp("own")
    own = OwnAirflow(folder)
    own.services = LocalStack(
        folder / "home",
        CRAWLWALL_AIRFLOW_URL=own.url,
        CRAWLWALL_LIVE_ELSEWHERE="true",
        CRAWLWALL_FLUME="false",
        CRAWLWALL_TRUSTED_PROXIES=json.dumps([PROXY]),
    )
    own.settings = own.services.settings
    with ExitStack() as cleanup:
        box = cleanup.enter_context(mailbox())
        own.mails = box.mails
        cleanup.callback(own.services.command, "down")
        own.said_by_up = own.services.command("up")
        own.services.command("connections", "--out", folder / "connections.json")
        own.connections = json.loads((folder / "connections.json").read_text())
        own.command("db", "migrate")
        own.command("connections", "import", "--overwrite", str(folder / "connections.json"))
        cleanup.enter_context(own.running())
        eventually(lambda: own.services.health()["airflow"], 300, every=1)
        cleanup.enter_context(own.logged_in(own.url, own.user, own.password))
        eventually(lambda: len(own.get("dags")["dags"]) == len(DAGS), 300, every=1)
        smtp = {"conn_type": "smtp", "host": LOOPBACK, "port": box.port}
        smtp["extra"] = json.dumps({"disable_ssl": True, "disable_tls": True})
        own.send("POST", "connections", {"connection_id": "smtp_default", **smtp})
        notifiers = [{"path": "no_such_provider.Notifier"}, MAIL]
        own.send(
            "POST", "variables", {"key": "crawlwall_notifiers", "value": json.dumps(notifiers)}
        )
        own.site = Deployment(own.settings.database_url(), own.settings.redis_address(), cleanup)
        yield own


def mails_with(own, text):
    return [mail for mail in own.mails if text in mail]


def totals(own):
    return own.site.sql("SELECT SUM(kept), SUM(quarantined), SUM(duplicates) FROM ingest_sources")[
        0
    ]


@pytest.fixture(scope="module")
def ingested(own):
    """A slow crawl behind a proxy, a source of rubbish, and a server whose clock is ahead."""
    now = datetime.now(UTC)
    crawl = [
        event(f"/page/{n}", client=PROXY, forwarded=CRAWLER, start=now, second=-n)
        for n in range(320)
    ]
    send(own.settings, [*crawl, event(server=ODD_SERVER, start=now + timedelta(minutes=30))])
    send(own.settings, [event(start=now), *["not a request"] * 50], host="broken")
    own.site.redis.hset(
        EDGES, "web1", json.dumps({"synced_at": time.time() * 1000, "dropped_events": 7})
    )
    own.pause("crawlwall_detect", False)
    own.pause(INGEST, False)
    run = own.run(INGEST, {})
    run.detection = own.triggered_by(run)
    yield run
    own.pause(INGEST)


def test_up_leaves_airflow_to_its_owner(own):
    assert "log in as" not in own.said_by_up.stdout
    assert not (own.settings.home / "airflow").exists()
    rows = json.loads(own.services.command("status", "--json").stdout)
    assert {"name": "airflow", "healthy": True, "url": own.url} in rows


def test_the_console_works_from_the_connections_alone(own):
    assert own.api.get("/crawlwall/").status_code == 200
    shown = own.api.get("/crawlwall/decisions", params={"q": PROXY})
    refusal = own.api.post("/crawlwall/decisions/block", data=hidden(shown) | {"for": "1h"})
    assert refusal.text == f"{PROXY} cannot be blocked: it is a trusted proxy"


def test_a_slow_crawler_is_decided_on_though_another_source_fails(own, ingested):
    assert (ingested.state, ingested.detection.state) == ("success", "success")
    assert totals(own) == (322, 50, 0)
    with closing(Ledger.open(own.settings)) as ledger:
        decided = [(each.key, each.policy, each.origin) for each in ledger.changed_since(0)]
    assert decided == [(CRAWLER, "slow-crawl", "scheduled")]


def test_a_local_spark_spills_into_a_folder_that_goes_with_its_task(own, ingested):
    logs = "".join(log.read_text(errors="replace") for log in own.folder.rglob("*.log"))
    folders = re.findall(r"--conf spark\.local\.dir=(\S+)", logs)
    # Another task may be running.
    assert not all(Path(folder).exists() for folder in folders)


def test_alarms_are_mailed_once_and_their_text_stays_text(own, ingested):
    [quality] = mails_with(own, "Withholding the decisions of broken/events")
    assert quality.startswith("crawlwall_ingest: ")
    assert "{{ 6 * 7 }} ‹b›web2‹/b›: Requests are dated up to" in quality
    assert len(mails_with(own, "The collector on web1 dropped 7 events")) == 1


def test_the_report_is_served_from_mysql(own, ingested):
    # A scheduled run may have come first.
    [(name,)] = own.site.sql("SELECT name FROM ingest_runs WHERE messages > 0")
    page = own.api.get(Run(own, INGEST, name).links("report")["Data Docs"])
    assert "The quality gate failed" in page.text
    assert "{{ 6 * 7 }} &lt;b&gt;web2" in page.text


@contextmanager
def settings_connection(own, **fields):
    """With other fields for a while, or gone when none is given."""
    name = "crawlwall_settings"
    usual = {"connection_id": name, **own.connections[name]}
    own.send("DELETE", f"connections/{name}")
    if fields:
        own.send("POST", "connections", usual | fields)
    try:
        yield
    finally:
        own.api.delete(f"/api/v2/connections/{name}")
        own.send("POST", "connections", usual)


def test_a_cleared_run_starts_no_spark_changes_no_count_and_notices_silence(own, ingested):
    before = totals(own)
    with settings_connection(own, extra='{"lake_silence": "1s"}'):
        own.send("POST", f"{ingested.path}/clear", {"dry_run": False})
        assert ingested.ended().state == "success"
    assert (ingested.tasks["ingest"], ingested.tries("ingest")) == ("skipped", 2)
    assert totals(own) == before
    assert mails_with(own, "No request has reached Kafka")


@pytest.mark.long
def test_a_backfill_whose_runs_overlap_stores_each_message_once(own, ingested):
    kept, *others = totals(own)
    send(own.settings, [event(start=datetime.now(UTC)) for _ in range(100)])
    dates = {"from_date": "2026-01-01T00:00:00Z", "to_date": "2026-01-01T00:05:00Z"}
    own.send("POST", "backfills", {"dag_id": INGEST, "max_active_runs": 2, **dates})
    runs = [run.ended() for run in own.runs(INGEST, "backfill")]
    assert [run.state for run in runs] == ["success"] * 2
    assert totals(own) == (kept + 100, *others)
    counted = own.services.command("lake", "sql", "SELECT count(*) FROM requests").stdout
    assert str(kept + 100) in counted


def test_maintenance_runs_there(own, ingested):
    own.pause("crawlwall_maintenance", False)
    run = own.run("crawlwall_maintenance", {})
    assert (run.state, run.tries("maintain")) == ("success", 1), run.log("maintain")
    assert run.tasks == {"maintain": "success"}


def test_a_missed_round_of_maintenance_is_made_up_without_spark_while_the_lake_is_new(own):
    own.pause("crawlwall_maintenance", False)
    [missed, *_] = eventually(lambda: own.runs("crawlwall_maintenance", "scheduled"))
    assert missed.ended().state == "success"
    due = datetime.fromisoformat(own.get(missed.path)["run_after"])
    with open_runs(own.settings) as runs:
        # These tests may themselves run across 03:17.
        assert missed.tasks == {"maintain": "success" if runs.any_before(due) else "skipped"}


def test_tasks_keep_nothing_on_their_machines_and_show_no_secret(own, ingested):
    homes = [home for home in own.homes.iterdir() if home.name != "server"]
    assert len(homes) >= 5
    assert [path for home in own.homes.iterdir() for path in home.iterdir()] == []
    logs = "".join(log.read_text(errors="replace") for log in own.folder.rglob("*.log"))
    assert "Spark-Submit cmd" in logs
    tasks = own.get("dags/~/dagRuns/~/taskInstances")
    seen = logs + json.dumps(tasks) + "".join(own.mails)
    passwords = [each["password"] for each in own.connections.values() if each.get("password")]
    assert len(passwords) == 4
    assert [password for password in passwords if password in seen] == []
    xcoms = own.get("dags/~/dagRuns/~/taskInstances/~/xcomEntries")["xcom_entries"]
    assert {entry["key"] for entry in xcoms} <= {"_link_DataDocsLink"}


def test_without_the_masking_key_nothing_is_ingested_and_the_failure_is_mailed(own, ingested):
    with settings_connection(own):
        run = own.run(INGEST, {})
    assert (run.state, run.tasks["ingest"], run.tries("ingest")) == ("failed", "failed", 1)
    [mail] = eventually(lambda: mails_with(own, "The task ingest failed"))
    assert "the Connection crawlwall_settings, with the masking key" in mail


def test_the_watchdog_fails_while_the_live_job_is_gone_and_mails_once(own):
    own.pause(WATCHDOG, False)
    runs = [own.run(WATCHDOG, {"patience": 0}) for _ in range(2)]
    own.pause(WATCHDOG)
    assert [run.state for run in runs] == ["failed", "failed"]
    [mail] = mails_with(own, "The live job is not running")
    assert mail.startswith(WATCHDOG)
    assert mails_with(own, "The task watch failed") == []


def test_airflow_answers_the_flag_on_schedule_and_publishes_or_fails_on_demand(own):
    site = own.site
    site.add_filter("flagged")
    site.raise_flag()
    own.pause(REFRESH, False)
    [first, *_] = eventually(lambda: own.runs(REFRESH, "scheduled"), 300, every=1)
    assert first.ended().state == "success"
    assert (site.store.version().author, site.flag) == ("NeedUpDateFilterRule", "false")

    site.add_filter("图片", "/(")
    refused = own.run(REFRESH, {})
    assert (refused.state, refused.tries("refresh")) == ("failed", 1)
    assert "filters '图片': pattern: at character 2" in refused.log("refresh")
    assert site.store.version().number == 2

    site.sql("UPDATE filters SET pattern = '/😀' WHERE name = '图片'")
    assert own.run(REFRESH, {}).state == "success"
    assert filter_names(site.current())[-2:] == ["flagged", "图片"]
    assert site.current().filters[-1].pattern == "/😀"
    assert (site.store.version().author, site.redis.get(VERSION_KEY)) == (own.user, "3")


def test_ranges_are_fetched_only_once_that_is_turned_on(own):
    name, newer = "crawlwall_range_refresh", (*SNAPSHOTS["bingbot"], "207.47.0.0/24")
    own.pause(name, False)
    [missed, *_] = eventually(lambda: own.runs(name, "scheduled"), 300, every=1)
    assert missed.ended().tasks == {"refresh": "skipped"}

    with publishing() as publisher:
        publisher.answers["bing"] = answer(document(newer))
        on = {"refresh_ranges": True, "range_urls": {"bingbot": f"{publisher.url}/bing"}}
        with settings_connection(own, extra=json.dumps(on)):
            run = own.run(name, {})
    assert run.state == "success", run.log("refresh")
    assert [each.ranges for each in own.site.current().crawler_ranges] == [newer]


@pytest.mark.long
def test_a_route_that_fails_is_mailed_and_holds_up_neither_the_gate_nor_detection(own, ingested):
    tagging = "name: shop\ntags: [{name: any, group: step, value: query, pattern: '.*'}]"
    own.site.take(Draft(rules_of(tagging), own.site.store.version().number))
    with settings_connection(own, extra='{"lake_routes": {"step": ".."}}'):
        send(own.settings, [event(start=datetime.now(UTC))])
        run = own.run(INGEST, {})
    assert set(run.tasks.values()) == {"success"}, run.tasks
    assert own.triggered_by(run).state == "success"
    assert len(mails_with(own, "stored, but could not be routed")) == 1
