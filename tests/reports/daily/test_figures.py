"""The cases that simulated traffic lacks."""

import tracemalloc
from contextlib import closing
from datetime import date, timedelta

import pyarrow as pa
import pytest
from sqlalchemy import text

from crawlwall.decisions.rows import prefixes
from crawlwall.decisions.tables import spared
from crawlwall.reports.daily import bounds, costs, sales, tables
from crawlwall.reports.daily.decided import decided, decided_on
from crawlwall.reports.daily.holding import holders
from crawlwall.reports.daily.visitors import keys_seen, with_visitor
from crawlwall.rules.files import load_preset
from crawlwall.rules.store.database import Database
from crawlwall_jobs.reports.day import Day
from tests.reports.daily.ledger import decide
from tests.rows import KEY, at, dicts
from tests.rules.deployment import deployed

RULES = load_preset("airline")
GROUP = "9A3C01F2-5B7E11/hotel"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
_TEXTS = (
    "site client_key group_key shield action user_agent server source session user path visitor"
)
_SCHEMA = pa.schema(
    {
        **dict.fromkeys(_TEXTS.split(), pa.string()),
        **dict.fromkeys(("tags", "fields"), pa.map_(pa.string(), pa.string())),
        **dict.fromkeys(
            ("status", "partition", "offset", "bytes", "duration_ms", "connections"), pa.int64()
        ),
        **dict.fromkeys(("refused", "filtered"), pa.bool_()),
        "time": pa.timestamp("us", "UTC"),
    }
)
_USUAL = {
    "site": "shop",
    "client_key": "192.0.2.1",
    "visitor": "people",
    "refused": False,
    "filtered": False,
}


def frame(spark, rows):
    given = [_USUAL | {"time": at(n), "offset": n} | row for n, row in enumerate(rows)]
    return spark.createDataFrame(pa.Table.from_pylist(given, _SCHEMA))


def placed(spark, rows):
    return bounds.with_place(frame(spark, rows), bounds.Busiest(["shop"], []))


@pytest.fixture
def site(mysql_url, redis_url):
    with deployed(mysql_url, redis_url) as site:
        site.store.prepare()
        yield site


@pytest.fixture
def connection(site):
    with closing(Database.at(site.settings.database_url())) as ledger, ledger.connect() as opened:
        yield opened


def of_the_time(connection, requests):
    return decided(connection, at(0), at(100))


def of_the_keys(connection, requests):
    return decided_on(connection, keys_seen(requests, prefixes(connection)))


def test_an_old_request_brings_only_its_own_decisions(spark, connection):
    month = -30 * 86_400
    keys = [f"192.0.2.{n}" for n in range(1, 5)]
    starts = (month, month // 2, 0)
    decide(connection, [(key, at(start), at(start + 60)) for key in keys for start in starts])
    rows = [
        {"client_key": keys[0], "time": at(month + 5)},
        {"client_key": keys[1], "time": at(5)},
        {"client_key": "h\xf4te.example", "group_key": "\U0001f600"},
    ]
    (periods,) = of_the_keys(connection, frame(spark, rows)).decisions.values()
    assert periods["key"].to_pylist() == keys[:2]


def test_a_days_decisions_are_never_all_python_objects_at_once(connection):
    count = 30_000
    connection.execute(
        text(f"""
            INSERT INTO ledger_decisions (reference, site, scope, decided_key, action, state,
                origin, decided_at, until, repeats, change_id)
            SELECT seq, 'shop', 'client', INET_NTOA(seq), 'challenge', 'observed', 'live',
                :since, :until, 0, 1 FROM seq_1_to_{count}
        """),
        {"since": at(1), "until": at(9)},
    )
    tracemalloc.start()
    (periods,) = of_the_time(connection, None).decisions.values()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert periods.num_rows == count
    assert peak + periods.nbytes < 5_000_000


@pytest.mark.parametrize("load", [of_the_time, of_the_keys])
def test_a_request_is_a_crawlers_by_every_kind_of_decision_of_its_own_time(spark, connection, load):
    decide(connection, [("192.0.2.1", at(10), at(30)), ("192.0.2.1", at(20), at(25))])
    decide(connection, [("192.0.2.1", at(22), at(40))], state="lifted")
    decide(connection, [("192.0.2.2", at(-9000), at(10**7))], site="*", state="enforced")
    decide(
        connection,
        [("198.51.96.0/20", at(0), at(60)), ("2001:db8::/32", at(0), at(60))],
        scope="network",
    )
    decide(connection, [(GROUP, at(0), at(60))], scope="group")
    row = {"site": "shop", "key": "203.0.113.2", "since": at(20), "until": at(60), "change": 1}
    connection.execute(spared.insert(), row)
    grouped = {"group_key": GROUP, "client_key": "203.0.113.2"}
    cases = [
        *((second, {}, "people") for second in (10, 40)),
        *((second, {}, "stopped") for second in (11, 23, 30, 39)),
        (23, {"site": "other"}, "people"),
        (23, {"action": "passed"}, "people"),
        (23, {"shield": "exempt"}, "people"),
        (90, {"action": "throttle"}, "stopped"),
        (0, {"site": "other", "client_key": "192.0.2.2"}, "stopped"),
        (5, {"client_key": "198.51.100.7"}, "stopped"),
        (5, {"client_key": "198.51.112.7"}, "people"),
        (5, {"client_key": "2001:db8:5:6::/64"}, "stopped"),
        (15, grouped, "stopped"),
        (25, grouped, "people"),
        (90, {"user_agent": GOOGLEBOT, "shield": "search_engine"}, "verified"),
        (90, {"user_agent": GOOGLEBOT, "bytes": 2**63 - 1}, "declared"),
    ]
    rows = [row | {"time": at(second)} for second, row, _ in cases]
    requests = placed(spark, rows)
    judged = with_visitor(requests, load(connection, requests), RULES).localCheckpoint()
    found = sorted(dicts(judged), key=lambda row: row["offset"])
    assert [row["visitor"] for row in found] == [visitor for _, _, visitor in cases]
    assert [row["site"] for row in found] == [row.get("site", "shop") for row in rows]
    named = {
        (row["category"], row["operator"], row["bytes"], row["timed"])
        for row in dicts(costs.crawlers(costs.costs(judged)))
        if row["crawler"]
    }
    assert named == {("search", "google.com", 0, 0), ("impostor", "", 0, 0)}


def test_each_payment_pays_one_earlier_booking_and_a_contact_is_never_readable(spark):
    def step(name, session, **more):
        contact = {"contact": "+44 20 7946 0000"}
        return {"tags": {"step": name}, "session": session, "fields": contact} | more

    rows = [
        *(step(name, "both") for name in ("booking", "booking", "payment", "payment", "payment")),
        *(step(name, "early") for name in ("payment", "booking", "booking")),
        step("payment", "early", status=500),
        step("booking", "early", status=429, refused=True),
        *[step("booking", None)] * 4,
        step("payment", None, client_key="192.0.2.9"),
    ]
    journeys = sales.journeys(placed(spark, rows), RULES).where("booked")
    found = dicts(holders(journeys, tables.REQUESTS, RULES, KEY))
    assert {
        (row["scope"], row["holder"][0], row["bookings"], row["payments"]) for row in found
    } == {
        ("contact", "~", 8, 2),
        ("network", "1", 8, 2),
    }


def test_made_up_hosts_and_paths_add_no_rows_beyond_the_limits_and_lose_no_request(spark):
    junk = [{"site": f"h{n}", "server": "web1"} for n in range(300)] * 2
    paths = [
        {"path": f"/{'x' * 300}{n}" if n < 9 else f"/{n // 2}{' ' * (n % 2)}"} for n in range(400)
    ]
    paths[-3:] = [{"path": f"/of/~{letter * 16}~"} for letter in "abc"]
    requests = frame(
        spark, [*junk, {"site": "small"}, *(p | {"visitor": "stopped"} for p in paths)]
    )
    requests = bounds.with_place(requests, bounds.busiest(requests, RULES, ["small"]))
    whole = [row for row in dicts(costs.periods(requests)) if row["server"] == ""]
    sites = {row["site"] for row in whole}
    assert ({"shop", "small", tables.OTHER} < sites, len(sites)) == (True, bounds.MOST_SITES + 2)
    assert sum(row["people"] + row["stopped"] for row in whole) == 1001
    pages = {row["name"]: row["crawlers"] for row in dicts(costs.pages(requests))}
    assert (len(pages), pages["/" + "x" * 254], pages["/10"], pages["/of/~"]) == (100, 9, 2, 3)


def test_a_day_follows_its_zone_through_a_change_of_clocks():
    start, end = Day.of(date(2026, 3, 29), "Europe/Berlin")
    assert (start.isoformat(), end - start) == ("2026-03-28T23:00:00+00:00", timedelta(hours=23))
