"""One site, on which an address, a user and a contact are erased in turn."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from pyspark.sql import functions as F

from benchmarks.waiting import eventually
from crawlwall.decisions import explain, manual, sparing
from crawlwall.decisions.ledger import Ledger
from crawlwall.lake import erasures
from crawlwall.lake.imported import imported
from crawlwall.lake.lake import Lake
from crawlwall.lake.tables import INDICATORS, QUARANTINE, REQUESTS
from crawlwall.model.findings import Sample
from crawlwall.model.imports import Import
from crawlwall_edge.options import as_in_events
from crawlwall_jobs.erasure import run
from crawlwall_jobs.erasure.person import Kind, Person
from crawlwall_jobs.ingest import drain
from crawlwall_jobs.maintenance.decisions import copy_decisions
from crawlwall_jobs.transfer.importing import import_table
from crawlwall_jobs.transfer.server import open_server
from tests.cleaning.test_masking import token
from tests.decisions.desk import HOUR, RULES, Desk, finding, now
from tests.jobs.erasure.searching import in_database, in_files
from tests.jobs.ingest.test_drain import Killed, kill_at
from tests.lake.deployment import site_on
from tests.rows import event
from tests.rules.deployment import deployed

GONE, NEIGHBOUR, NETWORK = "203.0.113.77", "203.0.113.7", "203.0.113.0/24"
PHONE, USER = "13800138000", "42"
ORDERS = Import(
    connection="shop", table="orders", splits=1, keep=("id",), addresses=("ip",), cookies=("buyer",)
)


def erase(site, kind, value, why=""):
    return run.erase(site.lake, site.settings, Person.parse(kind, value), "ann", why)


def everything(site):
    return in_files(site.folder) + in_database(site.store) + str(site.desk.changes())


def fill(site, desk, shop):
    start = now() - timedelta(seconds=20)
    login = f"uid={as_in_events(site.settings)(USER)}"
    site.traffic = [
        event("/gone/1", client=GONE, start=start),
        event("/gone/2.css", client=GONE, start=start + 24 * HOUR),
        event("/stays", client=NEIGHBOUR, start=start),
        event("/user", client=NEIGHBOUR, start=start, cookie=login),
        event(f"/call?n=86{PHONE}", client=NEIGHBOUR, start=start),
        f'{{"crawlwall":1,"peer":"::ffff:{GONE}","target":"/gone/3',
        f'{{"crawlwall":1,"peer":"{NEIGHBOUR}',
    ]
    site.topic.send(*site.traffic)
    site.ingest()
    site.tokens = {
        value: token(value, site.settings.key_for_masking()) for value in (PHONE, login[4:])
    }
    targets = ("/gone/1", "/stays", "/user", f"/expired?n={site.tokens[PHONE]}")
    shown = [Sample(time=start, target=target) for target in targets]
    desk.enforce()
    desk.record(finding(GONE, samples=shown[:1]), finding(NETWORK, "swarm", samples=shown))
    for address in (GONE, NEIGHBOUR):
        manual.block(
            desk.ledger, address, HOUR, "shop", "ann", f"{GONE} asked"[: 99 * (address == GONE)]
        )
    sparing.spare(desk.ledger, {("shop", GONE): now()}, "detect")
    copy_decisions(site.lake, desk.ledger)
    keys = site.lake.spark.createDataFrame([(GONE,), (NEIGHBOUR,)], "key string")
    rows = site.lake.fitted(INDICATORS, keys.withColumn("scope", F.lit("client")))
    rows.writeTo(site.lake.name(INDICATORS)).append()
    site.store.sql(
        f"INSERT INTO ingest_examples VALUES ('r', 1, 1, NOW(), 's', '{GONE}')",
    )
    site.store.sql(
        "INSERT INTO report_holding "
        "(day, site, source, scope, holder, bookings, payments, clients) "
        f"VALUES ('2026-03-02', 'shop', 'orders', 'contact', '{site.tokens[PHONE]}', 9, 0, 1)"
    )
    site.store.sql(
        "INSERT INTO rule_backtests VALUES "
        f"""('b', NOW(), 'ann', 1, 'd', 1, '', '{{"key":"{GONE}"}}', NULL)"""
    )
    shop.sql("CREATE TABLE orders (id INT PRIMARY KEY, ip TEXT, buyer TEXT, phone TEXT, price INT)")
    shop.sql(
        f"INSERT INTO orders VALUES (1, '{GONE}', 'a', NULL, 1), (2, NULL, '{USER}', NULL, 1), "
        f"(3, NULL, 'b', '+86 138 0013 8000', 1), (4, '{NEIGHBOUR}', 'c', NULL, {USER})"
    )


@pytest.fixture(scope="module")
def site(request, tmp_path_factory, mysql_url, redis_url):
    with ExitStack() as held, pytest.MonkeyPatch.context() as patch:
        site = held.enter_context(
            site_on(request, tmp_path_factory.mktemp("erase") / "it's a lake")
        )
        desk = site.desk = Desk(site.store, held.enter_context(closing(Ledger.open(site.settings))))
        desk.publish(f"{RULES}\nuser_cookies: [uid]")
        shop = held.enter_context(deployed(mysql_url, redis_url))
        server = held.enter_context(open_server("the shop", shop.settings.database_url()))
        site.import_orders = lambda: import_table(site.lake, server, ORDERS, site.settings)
        fill(site, desk, shop)
        site.import_orders()
        site.topic.send(event("/untouched", client=NEIGHBOUR))
        earlier = set(site.folder.rglob("*.parquet"))
        site.ingest()
        (site.untouched,) = set(site.folder.rglob("*.parquet")) - earlier
        # Files that no commit took, and a snapshot that nobody published.
        stray = next(path for path in earlier if "requests" in path.parts)
        stray.with_name("stray.parquet").write_bytes(stray.read_bytes())
        site.lake.stage(REQUESTS, site.lake.read(REQUESTS))

        seen = site.seen = SimpleNamespace(before=everything(site), stopped=desk.stopped())
        seen.survey = run.survey(site.lake, site.settings, Person.parse(Kind.ADDRESS, GONE))
        seen.surveyed = everything(site)
        kill_at(patch, Lake, "delete_unlisted_files", lambda table: True)
        with pytest.raises(Killed):
            erase(site, Kind.ADDRESS, GONE, f"Asked by {GONE}.")
        patch.undo()
        seen.cut_short = erasures.history(site.runs.database)
        seen.erased = erase(site, Kind.ADDRESS, f"[::ffff:{GONE}]:443")
        seen.without_address = everything(site)
        erase(site, Kind.USER, USER)
        erase(site, Kind.CONTACT, "+86 138-0013-8000")
        seen.at_last, seen.targets = everything(site), site.column(REQUESTS, "target")
        yield site


def test_a_dry_run_counts_every_place_and_changes_nothing(site):
    assert {place: count for place, count in site.seen.survey.counts.items() if count} == {
        "lake: requests": 2,
        "lake: quarantine": 1,
        "lake: indicators": 1,
        "lake: decisions": 2,
        "lake: imported_orders": 1,
        "ledger: decisions": 2,
        "ledger: spared periods": 1,
        "ledger: sample requests": 1,
        "ledger: mentions in the audit trail": 1,
        "backtests": 1,
    }
    assert site.seen.survey.active == 1
    assert site.seen.surveyed == site.seen.before


def test_no_byte_of_the_lake_mysql_or_redis_holds_an_erased_address_or_its_requests(site):
    for text in (GONE, "/gone/1", "/gone/2", "/gone/3"):
        assert text in site.seen.before
        assert text not in site.seen.without_address


def test_no_byte_holds_the_token_of_an_erased_user_or_contact(site):
    for text in (*site.tokens.values(), "/call", "'/user'", '"/user"'):
        assert text in site.seen.without_address
        assert text not in site.seen.at_last


def test_everybody_else_stays_and_their_files_are_not_rewritten(site):
    assert site.seen.targets == ["/stays", "/untouched"]
    assert site.untouched.exists()
    assert site.column(INDICATORS, "key") == [NEIGHBOUR]
    assert site.column(imported("orders"), "id") == [4]
    told = explain.why(site.desk.ledger, NEIGHBOUR, "shop").decisions
    assert [sample.target for each in told for sample in each.samples] == ["/stays"]


def test_nginx_no_longer_knows_the_address(site):
    assert set(site.seen.stopped) == {GONE, NEIGHBOUR, NETWORK}
    assert set(site.desk.stopped()) == {NEIGHBOUR, NETWORK}


def test_an_erasure_that_was_cut_short_is_finished_under_its_own_entry_and_counts(site):
    assert [entry.finished for entry in site.seen.cut_short] == [False]
    assert site.seen.erased.counts == site.seen.survey.counts
    entries = erasures.history(site.runs.database)[:3]
    assert [
        (e.kind, e.author, e.why, e.finished, e.removed["lake: requests"]) for e in entries
    ] == [
        ("address", "ann", "Asked by [erased].", True, 2),
        ("user", "ann", "", True, 1),
        ("contact", "ann", "", True, 1),
    ]


def test_an_import_does_not_bring_anyone_back(site):
    assert "but for 3 of erased people" in site.import_orders()
    assert site.column(imported("orders"), "id") == [4]


def test_a_replay_brings_nothing_back_and_new_traffic_is_stored(site):
    site.topic.send(*site.traffic[:1], *site.traffic[2:], event("/new", client=GONE, start=now()))
    # The lake forgets its offsets, and reads the first copies again too.
    mark = site.lake.mark(REQUESTS, "ingest")
    site.lake.publish(REQUESTS, None, "ingest", mark, "{}")

    replay = site.ingest()

    (source,) = replay.sources
    assert (source.lines, source.skipped, source.duplicates) == (15, 9, 3)
    assert (source.kept, source.quarantined) == (1, 2)
    assert [i.message for i in replay.incidents] == [
        "Skipped 9 messages of people who were erased."
    ]
    assert site.column(REQUESTS, "target") == ["/new", "/stays", "/untouched"]
    assert not any(GONE in text for text in site.column(QUARANTINE, "text"))


def test_an_erasure_waits_for_a_batch_that_began_without_its_tombstones(request, tmp_path):
    with site_on(request, tmp_path / "lake") as site, ThreadPoolExecutor(1) as pool:
        sixth = "2001:db8:0:7::"
        site.topic.send(event(client=f"{sixth}a"), event("/stays"), "{ 2001:DB8:0:7:0:0:0:B x")
        real, erasing = drain.stage, []

        def waiting():
            query = "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND info"
            return site.store.sql(f"{query} LIKE '%erasure_lock%FOR UPDATE'")

        def staged(*arguments):
            batch = real(*arguments)
            erasing.append(pool.submit(erase, site, Kind.ADDRESS, f"{sixth}1"))
            eventually(waiting)
            assert sixth in in_files(site.folder)
            return batch

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(drain, "stage", staged)
            assert site.ingest().caught_up

        assert erasing[0].result().counts["lake: requests"] == 1
        assert "2001:db8" not in in_files(site.folder).lower()
        assert site.column(REQUESTS, "target") == ["/stays"]
