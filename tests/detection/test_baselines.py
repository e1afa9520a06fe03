import pytest

from crawlwall.detection.baselines import PERIOD_MS, learned
from crawlwall.detection.observing import observe
from crawlwall.detection.tallies import tallies
from crawlwall.model.rule_set import RuleSet
from tests.detection.reference import FIREFOX
from tests.rows import START, asset, dicts, request, requests_frame

QUARTER, DAY = 900, 96
FIRST = int(START.timestamp() * 1000) // PERIOD_MS


def visits(site, period, count=10, *, assets=4, pictures=False, **values):
    requests = []
    for n in range(count):
        who, second = {"site": site, "client_key": f"c{n}"}, period * QUARTER + n % 800
        page = {"user_agent": FIREFOX, "path": f"/item/{n}"} | who | values
        requests.append(request(second, **page))
        requests += [asset(second, direct=values.get("direct", False), **who)] * assets
        if pictures:
            requests.append(request(second + 1, **page | {"path": f"/p/a{n}f"}))
            requests.append(request(second + 20, **page | {"path": f"/next/{n}"}))
    return requests


@pytest.fixture(scope="module")
def history(spark):
    requests = [
        *(r for period in range(4) for r in visits("shop", period, pictures=True)),
        *visits("shop", 2, 500, assets=0, group_key="swarm"),
        *visits("shop", 4, 1, group_key="swarm"),
        *visits("shop", 0, 50, assets=0, shield="cdn"),
        *visits("shop", 0, 50, assets=0, action="challenge"),
        *(r for period in (0, 2) for r in visits("cdn", period, assets=3)),
        *[asset(site="cdn", client_key="c0", status=404, direct=True)] * 9,
        *(r for period in (0, 2) for r in visits("private", period, direct=True)),
        *(r for period in (0, 2) for r in visits("proxied", period, protocol="HTTP/1.0")),
        *(r for period in (0, 2) for r in visits("new", period, 3)),
        *(r for month in range(12) for r in visits("sparse", month * 30 * DAY, 1)),
        *visits("spammed", 0, referer="https://www.google.co.uk/"),
        *(r for period in (1, 3) for r in visits("spammed", period, assets=0, referer="http://a/")),
        *visits("moved", 0),
        *(r for day in (8, 9) for r in visits("moved", day * DAY, assets=0)),
    ]
    return tallies(observe(requests_frame(spark, requests), RuleSet())).localCheckpoint()


def by_key(frame):
    return {
        (r["site"], r["period"] - FIRST, r["topic"], r["key"]): r["value"] for r in dicts(frame)
    }


@pytest.fixture(scope="module")
def known(history):
    return by_key(learned(history))


def test_a_baseline_uses_only_periods_that_the_scheduled_job_has_seen(known):
    assert {period for site, period, _, _ in known if site == "shop"} == {2, 3, 4}
    assert known["shop", 3, "usual_asset_share", ""] == 100


def test_it_learns_whether_assets_referers_and_genuine_browsers_reach_the_log(known):
    assert known["cdn", 2, "usual_asset_share", ""] == 0
    assert known["private", 2, "usual_referer_share", ""] == 0
    assert known["proxied", 2, "usual_genuine_share", ""] == 0
    assert {known["shop", 2, f"usual_{what}_share", ""] for what in ("referer", "genuine")} == {100}


def test_referer_spam_does_not_hide_that_assets_reach_the_log(known):
    assert known["spammed", 3, "usual_asset_share", ""] == 50
    assert known["spammed", 3, "searchers_asset_share", ""] == 100


def test_too_few_visitors_make_no_share(known):
    topics = {topic for site, _, topic, _ in known if site == "new"}
    assert topics == {"usual_clients", "usual_group_clients"}


def test_a_swarm_cannot_outvote_the_periods_before_it(known):
    assert known["shop", 4, "usual_asset_share", ""] == 67


def test_a_sparse_site_is_judged_on_all_its_history_and_a_busy_one_on_a_week(known):
    assert known["sparse", 11 * 30 * DAY, "usual_asset_share", ""] == 100
    assert known["moved", 9 * DAY, "usual_asset_share", ""] == 0


def test_urls_that_come_right_after_a_page_are_its_assets(known):
    assert {key for site, _, topic, key in known if topic == "embedded"} == {"/p/#"}


def test_a_group_has_its_own_usual_clients(known):
    assert known["shop", 2, "usual_group_clients", "A-B/"] == 10 * DAY
    assert ("shop", 2, "usual_group_clients", "swarm") not in known
    assert known["shop", 4, "usual_group_clients", "swarm"] == 500 * DAY // 3


def test_the_live_job_is_given_what_a_scan_would_use(history, known):
    published = by_key(learned(history, at=FIRST + 3))
    assert {at: value for at, value in known.items() if at[:2] == ("shop", 3)} == {
        at: value for at, value in published.items() if at[0] == "shop"
    }
    assert published["cdn", 3, "usual_asset_share", ""] == 0
