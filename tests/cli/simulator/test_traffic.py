import re
from collections import Counter, defaultdict
from datetime import UTC, datetime
from ipaddress import ip_address, ip_network
from itertools import chain, islice, pairwise, takewhile
from random import Random
from statistics import median

import pytest

from crawlwall.logs.known_ranges import PRIVATE, cdn_ranges, search_engine_ranges
from crawlwall_cli.simulator import requests
from crawlwall_cli.simulator.addresses import Addresses
from crawlwall_cli.simulator.deployments import with_assets_on_a_cdn, without_referers
from crawlwall_cli.simulator.site import DOMESTIC_QUERY, INTERNATIONAL_QUERY, ORIGIN, TRAP
from crawlwall_cli.simulator.traffic import LINES_A_DAY, _schedule_of_log, endless
from crawlwall_cli.simulator.visitors import KINDS, people

ASSET = re.compile(r"/cover/|.*\.(css|js|svg|woff2|png|ico|jpg|webp)$")


@pytest.fixture(scope="module", params=[0, 1, 2])
def log(request):
    return list(requests(20_000, request.param))


def by_client(log, kind):
    clients = defaultdict(list)
    for request in log:
        if request.kind == kind:
            clients[request.client].append(request)
    return list(clients.values())


def busiest(log, kind):
    return max(by_client(log, kind), key=len)


def gaps(sent):
    return [b.time_ms - a.time_ms for a, b in pairwise(sent)]


@pytest.mark.parametrize("lines", [1, 2, 3, 17, 1000, 4321])
def test_any_size_gives_that_many_requests_in_time_order(lines):
    times = [request.time_ms for request in requests(lines, 5)]
    assert len(times) == lines
    assert times == sorted(times)
    assert datetime.fromtimestamp(times[-1] / 1000, UTC).year == 2026


def test_the_seed_decides_the_requests():
    assert list(requests(500, 1)) == list(requests(500, 1))
    assert len({tuple(requests(500, seed)) for seed in (-1, 0, 1, 2)}) == 4


def test_a_log_beyond_a_day_is_longer_and_no_busier():
    day, week = requests(LINES_A_DAY), requests(7 * LINES_A_DAY)
    assert list(islice(day, 2000)) == list(islice(week, 2000))


def test_only_visits_under_way_are_held():
    schedule = _schedule_of_log(20_000, Random(0))
    sent = sum(len(schedule.requests_in(schedule.start + n)) for n in range(6 * 3600))
    assert sent > 100_000
    assert sum(map(len, schedule._pending.values())) < 5_000


def test_people_sleep_and_crawlers_do_not():
    schedule = _schedule_of_log(1000, Random(0))
    hours = Counter(
        (second // 3600 // 4, KINDS[request.kind].is_crawler)
        for second in range(86_400)
        for request in schedule.requests_in(schedule.start + second)
    )
    assert hours[4, False] < hours[1, False] / 2
    assert hours[4, True] > hours[1, True] / 2


def test_the_mix_is_that_of_a_real_site(log):
    pages = [request for request in log if not ASSET.match(request.target)]
    clients = {request.client for request in log}
    assert 0.46 < 1 - len(pages) / len(log) < 0.56
    assert 0.30 < sum(KINDS[page.kind].is_crawler for page in pages) / len(pages) < 0.45
    assert 0.12 < sum(":" in client for client in clients) / len(clients) < 0.22
    assert {request.status for request in log} == {200, 204, 301, 304, 404}
    assert any(re.search(r"\?phone=1[3-9]\d{9}$", page.target) for page in pages)


def test_a_small_log_holds_every_kind_and_a_client_has_one(log):
    assert {request.kind for request in log} == set(KINDS)
    assert len({(r.client, r.kind) for r in log}) == len({r.client for r in log})


def test_no_text_needs_escaping_in_any_format(log):
    texts = {value for request in log for value in request if isinstance(value, str)}
    assert not [text for text in texts if re.search(r'["\\#]|[^ -~]', text)]


def test_only_googlebot_comes_from_a_known_range(log):
    known = chain(PRIVATE, *cdn_ranges().values(), *search_engine_ranges().values())
    networks = [ip_network(text) for text in known]
    for client, kind in {(request.client, request.kind) for request in log}:
        address = ip_address(client)
        assert str(address) == client
        assert address.is_global
        assert any(address in network for network in networks) == (kind == "googlebot")


def test_no_address_is_handed_out_twice():
    addresses = Addresses(Random(0))
    assert len({addresses.visitor() for _ in range(100_000)}) == 100_000


def test_a_persons_referer_is_a_page_they_opened(log):
    entering = [sent for sent in by_client(log, "shopper") if not sent[0].cookie]
    assert len(entering) > 100
    for sent in entering:
        opened = {sent[0].referer}
        for request in sent:
            assert request.referer in opened
            opened.add(ORIGIN + request.target)


def test_some_people_look_like_bots(log):
    assert not [r for r in log if r.kind == "returning" and r.target.endswith((".css", ".js"))]
    assert len({request.user_agent for request in busiest(log, "office")}) > 5
    app = busiest(log, "app")
    assert all(990 <= gap <= 1010 for gap in gaps(r for r in app if r.target == "/api/ping"))
    assert sum(gap < 250 for gap in gaps(r for r in app if "/api/price" in r.target)) > 14


def test_each_crawler_has_its_mark(log):
    assert max(gaps(busiest(log, "burst"))) <= 200
    steady = gaps(busiest(log, "steady"))
    assert set(steady) == {1000}
    assert len(steady) > 300
    assert min(gaps(busiest(log, "slow"))) >= 4000
    assert len({request.user_agent for request in busiest(log, "rotating-agents")}) > 20
    assert {request.status for request in busiest(log, "prober")} == {404}
    fares = busiest(log, "fare-scraper")
    assert {request.target for request in fares} == {DOMESTIC_QUERY, INTERNATIONAL_QUERY}
    assert len({request.body for request in fares}) > 300
    rotated = (sent[0].client for sent in by_client(log, "rotating-ipv6"))
    assert max(Counter(ip_network((client, 64), strict=False) for client in rotated).values()) > 20


def pages_of(sent):
    return [request for request in sent if not ASSET.match(request.target)]


def of_kind(log, kind):
    return [request for request in log if request.kind == kind]


def test_crawlers_that_spread_out_stay_below_any_limit_on_one_address(log):
    block = of_kind(log, "rotating-ipv4")
    assert len({request.client.rpartition(".")[0] for request in block}) <= 2
    assert len(busiest(log, "rotating-ipv4")) < len(block) / 10
    swarm = by_client(log, "swarm")
    assert len(swarm) > 700
    assert max(map(len, swarm)) == 2


def test_a_headless_browser_loads_each_asset_once_with_its_page_as_referer(log):
    sent = busiest(log, "headless")
    assert len({request.target for request in sent}) == len(sent) > 2 * len(pages_of(sent))
    for request in sent:
        if not ASSET.match(request.target):
            page = ORIGIN + request.target
        else:
            assert request.referer == page


def test_a_seat_holder_books_for_a_few_contacts_and_never_pays(log):
    sent = of_kind(log, "seat-holder")[:40]
    assert len(sent) == 40
    assert all(request.target.endswith("/book.ao") for request in sent)
    assert len({request.body for request in sent}) <= 3


def test_each_lookalike_has_one_of_a_crawlers_marks(log):
    for kind in ("native-app", "no-referer"):
        assert {request.referer for request in of_kind(log, kind)} == {""}
    for kind in ("native-app", "cached"):
        assert pages_of(of_kind(log, kind)) == of_kind(log, kind)
    polls = [request for request in busiest(log, "polling") if "?_=" in request.target]
    assert len({poll.target for poll in polls}) == len(polls) > 20
    assert max(gaps(polls)) - min(gaps(polls)) <= 20
    assert sum(r.target.startswith("/cover/") for r in busiest(log, "gallery")) > 30
    assert median(gaps(pages_of(busiest(log, "tabs")))) < 2500
    assert median(gaps(pages_of(busiest(log, "slideshow")))) < 3500
    assert median(gaps(pages_of(busiest(log, "prefetching")))) < 100
    agents = {r.user_agent for r in log if r.kind in ("same-agent", "steady")}
    assert len(agents) == 1


def test_crowds_share_an_address_or_a_cause(log):
    assert len({request.cookie for request in busiest(log, "carrier-nat")}) > 10
    relayed = of_kind(log, "privacy-relay")
    assert len({r.cookie for r in relayed}) > 2 * len({r.client for r in relayed})
    assert sum("utm_source" in sent[0].target for sent in by_client(log, "newsletter")) > 50
    assert all(sent[0].target.startswith(TRAP) for sent in by_client(log, "trap-victim"))
    for first, *_ in by_client(log, "critical-victim"):
        assert (first.method, first.referer) == ("POST", "https://forum.example/")


def test_a_persons_pauses_have_a_heavy_tail(log):
    pauses = [gap for sent in by_client(log, "shopper") for gap in gaps(pages_of(sent))]
    assert max(pauses) > 10 * median(pauses)


def test_a_site_may_keep_assets_or_referers_out_of_its_log(log):
    assert list(with_assets_on_a_cdn(log)) == pages_of(log)
    referers = {request.referer for request in without_referers(log)}
    assert "https://www.google.com/" in referers
    assert not [referer for referer in referers if referer.startswith(ORIGIN)]


def first_minutes(rate, minutes, kinds, seed=0):
    traffic = endless(rate, 0, kinds, Random(seed))
    return list(takewhile(lambda request: request.time_ms < minutes * 60_000, traffic))


@pytest.mark.parametrize(
    ("rate", "minutes", "kinds"), [(20, 90, KINDS.values()), (200, 3, people.KINDS)]
)
def test_endless_traffic_keeps_its_rate_from_its_start(rate, minutes, kinds):
    times = [request.time_ms for request in first_minutes(rate, minutes, kinds)]
    assert times == sorted(times)
    assert times[0] >= 0
    assert len(times) / (minutes * 60) == pytest.approx(rate, rel=0.1)


def test_endless_traffic_keeps_bringing_new_crawlers():
    firsts = {r.client: r for r in reversed(first_minutes(20, 120, KINDS.values()))}.values()
    arrivals = [r.time_ms for r in firsts if KINDS[r.kind].is_crawler and ":" not in r.client]
    assert {time // 1_200_000 for time in arrivals} == set(range(6))


def test_endless_traffic_comes_from_nobodys_addresses_which_can_be_decided_on():
    reserved = [ip_network("240.0.0.0/4"), ip_network("2001:db8::/32")]
    traffic = first_minutes(20, 5, KINDS.values())
    clients = {ip_address(request.client) for request in traffic if request.kind != "googlebot"}
    assert {client.version for client in clients} == {4, 6}
    assert all(any(client in network for network in reserved) for client in clients)
    shielded = chain(PRIVATE, *cdn_ranges().values(), *search_engine_ranges().values())
    assert not [text for text in shielded if any(map(ip_network(text).overlaps, reserved))]
