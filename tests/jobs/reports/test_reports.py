"""Simulated traffic through Kafka, the lake and both report jobs. Each test builds on the last."""

from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, time, timedelta
from types import SimpleNamespace

import pytest
from pyspark.sql import functions as F

from crawlwall.cleaning.masking import token
from crawlwall.lake.tables import REQUESTS
from crawlwall.lake.upkeep import expire_rows
from crawlwall.model.durations import epoch_ms, from_epoch_ms
from crawlwall.model.errors import UsageError
from crawlwall.model.imports import Import, Orders
from crawlwall.reports.daily import progress, recent, tables
from crawlwall.rules.files import Draft, load_preset
from crawlwall.rules.store.database import Database
from crawlwall_cli.simulator import traffic
from crawlwall_cli.simulator.formats.events import event
from crawlwall_cli.simulator.site import HOST, ZONE
from crawlwall_jobs.erasure.tables import Theirs
from crawlwall_jobs.ingest import validate
from crawlwall_jobs.reports.rollup import roll_up
from crawlwall_jobs.reports.run import make_days
from crawlwall_jobs.transfer.importing import import_table
from crawlwall_jobs.transfer.server import open_server
from tests.jobs.reports.truth import Truth, day_of, form_of
from tests.lake.deployment import site_on
from tests.reports.daily.ledger import decide

DAY = datetime.now(ZONE).date() - timedelta(2)
EVE = DAY - timedelta(1)
MIDNIGHT = epoch_ms(datetime.combine(DAY, time(), ZONE))
LATE = 150


@pytest.fixture(scope="module")
def shop(request, tmp_path_factory):
    """Midnight falls between a booking and its payment, and the payment comes in a late batch."""
    requests = list(traffic.requests(20_000, 3))
    payment = next(r for r in requests[10_000:] if r.target == "/pay.html")
    requests = [r._replace(time_ms=r.time_ms - payment.time_ms + MIDNIGHT) for r in requests]
    lines = [event(r, None, n) for n, r in enumerate(requests)]
    first = next(n for n, r in enumerate(requests) if r.time_ms >= MIDNIGHT)
    with (
        site_on(request, tmp_path_factory.mktemp("lake")) as site,
        closing(Database.at(site.settings.database_url())) as database,
    ):
        site.store.take(Draft(load_preset("airline"), None), force=True)
        settings = site.settings.model_copy(update={"report_time_zone": "Asia/Shanghai"})
        truth = Truth(requests)
        periods = [(key, *map(from_epoch_ms, ends)) for key, ends in truth.decided.items()]
        with database.connect() as connection:
            decide(connection, periods, site=HOST)

        def report(*again, **changed):
            return list(
                make_days(site.lake, settings.model_copy(update=changed), again, datetime.now(UTC))
            )

        said = []
        for batch in (lines[:first] + lines[first + LATE :], lines[first : first + LATE]):
            site.topic.send(*batch)
            site.ingest()
            validate(settings)
            assert progress.is_behind(database)
            roll_up(site.lake, database, settings)
            said.append(report())
        yield SimpleNamespace(**locals())


def stored(shop, table, key, values, where="TRUE"):
    rows = shop.site.store.sql(f"SELECT {key}, {values} FROM report_{table} WHERE {where}")
    size = len(key.split(","))
    found = {tuple(row[:size]): tuple(row[size:]) for row in rows}
    assert len(found) == len(rows) > 0
    return found


def everything(shop):
    return {t.name: sorted(shop.site.store.sql(f"SELECT * FROM {t.name}")) for t in tables.DAILY}


def tokens(shop, values):
    return {value: token(value, shop.settings.key_for_masking()) for value in values}


def test_traffic_bytes_and_server_time_equal_the_truth(shop):
    values = "requests, bytes, duration_ms, peak_connections"
    assert (
        stored(shop, "traffic", "day, visitor", values, "server = 'web-1'") == shop.truth.traffic()
    )


def test_each_crawlers_cost_goes_to_its_category_and_operator(shop):
    theirs = [r for r in shop.requests if shop.truth.visitor(r) != "people"]
    google = [r for r in theirs if r.kind == "googlebot"]
    sql = "SELECT SUM(requests), SUM(bytes) FROM report_crawlers"
    of_google = f"{sql} WHERE category = 'search' AND operator = 'google.com'"
    for query, requests in ((sql, theirs), (of_google, google)):
        assert shop.site.store.sql(query) == [(len(requests), sum(r.size for r in requests))]


def test_the_funnel_equals_the_truth_in_every_split(shop):
    found = stored(shop, "funnel", "day, tag, tag_value, visitor, step", "sessions", "sessions")
    assert {key: count for key, (count,) in found.items()} == shop.truth.funnel()


def test_looks_bookings_and_frequency_equal_the_truth_in_every_split(shop):
    values = "looks, bookings, payments, clients, minutes, peak"
    assert stored(shop, "demand", "day, tag, tag_value, visitor", values) == shop.truth.demand()


def test_the_most_crawled_routes_and_pages_equal_the_truth(shop):
    for kind, truth in (("route", shop.truth.routes()), ("page", shop.truth.pages())):
        assert stored(shop, "targets", "day, name", "crawlers, people", f"kind = '{kind}'") == truth


def test_seat_holders_equal_the_truth_and_are_named_by_tokens(shop):
    found = stored(shop, "holding", "day, scope, holder", "bookings, payments")
    truth = shop.truth.holders()
    masked = tokens(shop, [key for _, scope, key in truth if scope == "contact"])
    # The simulator hashes a user's cookie with a key of its own.
    users = [
        sorted((day, counts) for (day, scope, _), counts in each.items() if scope == "user")
        for each in (found, truth)
    ]
    assert users[0] == users[1] != []
    assert {key: counts for key, counts in found.items() if key[1] != "user"} == {
        (day, scope, masked[key] if scope == "contact" else key): counts
        for (day, scope, key), counts in truth.items()
        if scope != "user"
    }


def test_late_requests_reach_their_day_and_the_bookings_that_they_pay(shop):
    counts = Counter(map(day_of, shop.requests))
    assert shop.said[0][0] == f"{DAY}: reported {counts[DAY] - LATE:,} requests."
    assert shop.said[1][:2] == [f"{d}: reported {counts[d]:,} requests." for d in (DAY, EVE)]


def test_the_five_minute_periods_count_each_batch_once(shop):
    roll_up(shop.site.lake, shop.database, shop.settings)
    assert not progress.is_behind(shop.database)
    ends = [from_epoch_ms(MIDNIGHT) + timedelta(hours=n) for n in (-3, 3)]
    with shop.database.connect() as connection:
        periods = recent.traffic(connection, HOST, *ends, 2 * recent.PERIOD)
        (server,) = recent.servers(connection, None, *ends)
        assert recent.sites(connection) == [HOST]
    found = {(epoch_ms(p.start), v): getattr(p, v) for p in periods for v in tables.VISITORS}
    truth = Counter((r.time_ms // 600_000 * 600_000, shop.truth.visitor(r)) for r in shop.requests)
    assert (len(periods), Counter(found)) == (36, truth)
    assert (server.server, sum(server[1:5])) == ("web-1", len(shop.requests))


def test_a_run_without_news_does_nothing_and_a_repeated_day_comes_out_the_same(shop):
    before = everything(shop)
    assert len(shop.report()) == 1
    said = shop.report(DAY, DAY - timedelta(9))
    assert ("reported" in said[0], "has no requests" in said[1]) == (True, True)
    assert everything(shop) == before


def test_imported_orders_feed_bookings_and_seat_holding_and_a_payment_reaches_its_day(shop):
    store, settings = shop.site.store, shop.settings
    holder = next(r for r in shop.requests if r.kind == "seat-holder")
    day, mobile = day_of(holder), form_of(holder)["mobile"]
    at = datetime.fromtimestamp(holder.time_ms / 1000, ZONE).replace(tzinfo=None)
    store.sql(
        "CREATE TABLE orders "
        "(id SERIAL PRIMARY KEY, made DATETIME(3), paid DATETIME, mobile TEXT, ip TEXT)"
    )
    rows = [f"('{at}', 0, '+86 {mobile}', '::ffff:{holder.client}')"] * 4
    rows += [f"('{at}', '{at}', '+44 20 7946 0000', '198.18.0.1')"] * 3
    store.sql(f"INSERT INTO orders (made, paid, mobile, ip) VALUES {', '.join(rows)}")
    orders = Orders(table="orders", booked_at="made", paid="paid", contact="mobile", client="ip")
    wanted = Import(
        connection="shop",
        table="orders",
        keep=["made", "paid"],
        addresses=["ip"],
        time_zone="Asia/Shanghai",
    )

    def run(wanted):
        with open_server("shop", settings.database_url()) as server:
            import_table(shop.site.lake, server, wanted, settings)
        assert shop.report(report_orders={HOST: orders})[0].startswith(f"{day}: reported")
        return stored(shop, "orders", "day, visitor", "bookings, payments")

    assert run(wanted) == {(day, "crawlers"): (4, 0), (day, "people"): (3, 3)}
    holding = stored(shop, "holding", "scope", "holder, bookings", "source = 'orders'")
    assert holding["contact",] == (tokens(shop, [mobile])[mobile], 4)
    assert holding["network",][1] == 4

    store.sql("UPDATE orders SET paid = made WHERE id < 3")
    assert run(wanted)[day, "crawlers"] == (4, 2)
    assert store.sql("SELECT * FROM report_holding WHERE source = 'orders'") == []
    with pytest.raises(UsageError, match="needs the column mobile; import it under `keep`"):
        shop.report(report_orders={HOST: orders.model_copy(update={"paid": "mobile"})})


def test_an_erasure_that_empties_the_oldest_batch_is_not_taken_for_expiry(shop):
    Theirs(shop.site.lake, REQUESTS, F.col("batch") == 1).delete()
    assert shop.report(DAY)[0] == f"{DAY}: reported {LATE} requests."


def test_a_day_keeps_its_figures_once_the_lake_has_expired_some_of_its_requests(shop):
    before, lake = everything(shop), shop.site.lake
    assert expire_rows(lake, REQUESTS, datetime.now(UTC) + timedelta(1)) == LATE
    assert "kept as it was" in shop.report(DAY)[0]
    assert everything(shop) == before
