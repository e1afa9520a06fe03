"""Each behaviour policy of `web` has a crawler that it finds, and near misses that it must not."""

from itertools import accumulate, cycle, islice

import pytest

from crawlwall.detection.observing import observe
from crawlwall.detection.score import score
from crawlwall.rules.files import load_preset
from tests.detection.reference import FIREFOX
from tests.rows import asset, at, baselines_of, dicts, request, requests_frame

WEB = load_preset("web")
USUAL = {
    "usual_asset_share": 70,
    "usual_referer_share": 95,
    "usual_genuine_share": 100,
    "usual_clients": 2000,
}
CDN, NO_REFERERS = {"usual_asset_share": 0}, {"usual_referer_share": 0}
LARGE_AND_CACHED = {"usual_asset_share": 10, "usual_clients": 100_000}
HOUR = 3600
UNEVEN, HUMAN = (1, 3, 1, 8, 2), (1, 1, 2, 1, 1, 1, 2, 1, 25)
HEADERS = '{"accept-language":"en"}'


def walk(count, pauses, *, linked=False, assets=False, pages=10**6, clients=None, **values):
    seconds = accumulate(islice(cycle(pauses), count - 1), initial=0)
    requests = []
    for n, second in enumerate(seconds):
        who = {"client_key": clients(n)} if clients else {}
        page = {"path": f"/item/{n % pages}", "target": f"/item/{n % pages}", "host": "own"}
        way = {"direct": not linked, "referer": "https://own/" if linked else None}
        requests.append(request(second, **{"user_agent": FIREFOX} | page | way | who | values))
        requests += [asset(second, **who)] * assets
    return requests


def neighbours(n):
    return f"198.51.100.{n % 200}"


def block(count, pauses, **values):
    """With so many agents that it is no group."""
    found = walk(count, pauses, clients=neighbours, **values)
    return [r | {"group_key": r["group_key"] and str(n)} for n, r in enumerate(found)]


def homes(n):
    return f"198.{n}.0.1"


def trap(**values):
    return [request(9, trap=True, host="own", user_agent=FIREFOX, **values)]


OWN, FOREIGN = {"referer": "https://own/a"}, {"referer": "https://evil.example/"}
CASES = {
    # The policy that must fire, if any, the traffic, and how its site differs from the usual.
    "bare": ("bare-crawl", walk(16, (*HUMAN, 30)), {}),
    "bare, one page fewer": (None, walk(7, (50,)), {}),
    "bare, but assets are on a CDN": (None, walk(16, (*HUMAN, 30)), CDN),
    "bare, but nobody sends referers": (None, walk(16, (*HUMAN, 30)), NO_REFERERS),
    "no referers, but assets": (None, walk(16, (*HUMAN, 30), assets=True), {}),
    "an app": (None, walk(60, (0.13,), user_agent="okhttp/4.12.0"), {}),
    "a feed reader": (None, walk(16, (*HUMAN, 30), user_agent="Feedly/1.0"), {}),
    "blind": ("blind-crawl", walk(51, UNEVEN, linked=True), {}),
    "blind, one step fewer": (None, walk(50, UNEVEN, linked=True), {}),
    "a quick reader with all cached": (None, walk(70, HUMAN, linked=True), {}),
    "blind, with rests": ("blind-crawl", walk(101, (1,) * 9 + (15,), linked=True), {}),
    "with rests, one step fewer": (None, walk(100, (1,) * 9 + (15,), linked=True), {}),
    "a page that prefetches": (None, walk(200, (0,) * 19 + (20,), linked=True), {}),
    "racing": ("racing-crawl", walk(401, (0.02,), linked=True, pages=6), {}),
    "racing, one view fewer": (None, walk(400, (0.02,), linked=True, pages=6), {}),
    "a beacon": (None, walk(900, (1,), linked=True, pages=1), {}),
    "three polls": (None, walk(900, (1,), linked=True, pages=3), {}),
    "headless": ("clockwork", walk(41, (5, 6), linked=True, assets=True), {}),
    "headless, one step fewer": (None, walk(40, (5, 6), linked=True, assets=True), {}),
    "quick headless": ("quick-clockwork", walk(71, (2, 5, 2, 4), linked=True, assets=True), {}),
    "as even, but shorter": (None, walk(60, (2, 5, 2, 4), linked=True, assets=True), {}),
    "a slideshow": (None, walk(90, UNEVEN, linked=True, assets=True), {}),
    "slow headless": ("slow-clockwork", walk(61, (20,), linked=True, assets=True), {}),
    "slow headless, one step fewer": (None, walk(60, (20,), linked=True, assets=True), {}),
    "tireless": ("tireless-crawl", walk(300, UNEVEN, linked=True, assets=True), {}),
    "an office": (
        None,
        [
            each | {"user_agent": f"{FIREFOX}{n % 7}"}
            for n, each in enumerate(walk(300, UNEVEN, linked=True, assets=True))
        ],
        {},
    ),
    "slow and blind": ("slow-blind-crawl", walk(81, (3, 20, 5, 40), linked=True), {}),
    "slow and blind, one step fewer": (None, walk(80, (3, 20, 5, 40), linked=True), {}),
    "blind for most of an hour": ("slow-blind-crawl", walk(184, (1, 1, 1, 57), linked=True), {}),
    "one minute fewer": (None, walk(180, (1, 1, 1, 57), linked=True), {}),
    "forged": ("forged-headers", walk(6, (9,), linked=True, browser_headers="{}"), {}),
    "true headers": (None, walk(6, (9,), linked=True, browser_headers=HEADERS), {}),
    "a proxy strips everyone's headers": (
        None,
        walk(6, (9,), linked=True, browser_headers="{}"),
        {"usual_genuine_share": 0},
    ),
    "trapped": ("trap", walk(4, (2,), linked=True, assets=True) + trap(**OWN), {}),
    "trapped without referers": ("trap", walk(4, (2,)) + trap(direct=True), {}),
    "another site embeds the trap": (None, walk(4, (2,), linked=True) + trap(**FOREIGN), {}),
    "and hides its referer": (None, walk(4, (2,), linked=True) + trap(direct=True), {}),
    "or embeds several pages too": (None, walk(4, (0,)) + trap(direct=True), {}),
    "an app's beacon": (
        None,
        [
            request(n / 2, direct=True, path="/api/ping", target=f"/api/ping?t={10**12 + n}")
            for n in range(500)
        ],
        {},
    ),
    "a carrier, where a tenth load assets": (None, block(20, (2,), linked=True), LARGE_AND_CACHED),
    "a new browser version there": (None, walk(20, (2,), clients=homes), LARGE_AND_CACHED),
    "patient": ("patient-crawl", walk(4, (HOUR,)), {}),
    "patient, one page fewer": (None, walk(3, (HOUR,)), {}),
    "four bookmarks at once": (None, walk(4, (5,)), {}),
    "a reader who followed one link": (None, walk(9, (HOUR,)) + walk(1, (1,), linked=True), {}),
    "round the clock": ("patient-crawl", walk(21, (HOUR,), pages=1), {}),
    "a monitor": (None, walk(99, (900,), pages=1, user_agent="UptimeRobot/2.0"), {}),
    "false": ("false-browser", walk(2, (HOUR,), protocol="HTTP/1.0"), {}),
    "a proxy speaks HTTP/1.0 for all": (
        None,
        walk(2, (HOUR,), protocol="HTTP/1.0"),
        {"usual_genuine_share": 0},
    ),
    "a block": ("network-crawl", block(11, (2,), linked=True), {}),
    "a block, on a small site": ("network-crawl", block(11, (2,), linked=True, pages=6), {}),
    "a carrier": (None, block(99, (2,), linked=True, assets=True), {}),
    "a block, on a CDN": ("overwhelming-network", block(51, (2,), linked=True), CDN),
    "a class, on a CDN": (None, block(99, (2,), linked=True, pages=5), CDN),
    "a patient block": ("patient-network-crawl", block(4, (HOUR,)), {}),
    "a patient block, one page fewer": (None, block(3, (HOUR,)), {}),
    "a lingering block": ("lingering-network-crawl", block(6, (20 * HOUR,), pages=1), {}),
    "a lingering block, one address fewer": (None, block(5, (20 * HOUR,), pages=1), {}),
    "a swarm": ("swarm", walk(11, (2,), clients=homes), {}),
    "a swarm, one address fewer": (None, walk(10, (2,), clients=homes), {}),
    "as many from ten blocks": (None, walk(30, (2,), clients=lambda n: f"198.{n % 10}.0.{n}"), {}),
    "a newsletter": (None, walk(99, (2,), clients=homes, assets=True), {}),
    "a newsletter, on a CDN": (None, walk(99, (2,), clients=homes, pages=3), CDN),
    "a group that is always so large": (
        None,
        walk(30, (2,), clients=homes),
        {"usual_group_clients": 8000},
    ),
    "a slow swarm": ("slow-swarm", walk(16, (99,), clients=homes), {}),
    "a swarm, on a CDN": ("overwhelming-swarm", walk(51, (2,), clients=homes), CDN),
}


@pytest.fixture(scope="module")
def found(spark):
    requests = [r | {"site": name} for name, (_, traffic, _) in CASES.items() for r in traffic]
    known = {
        (name, topic, "A-B/" if "group" in topic else ""): value
        for name, (_, _, differs) in CASES.items()
        for topic, value in (USUAL | differs).items()
    }
    seen = observe(requests_frame(spark, requests), WEB)
    findings = dicts(score(seen, WEB, at(999 * HOUR), baselines_of(known)).select("site", "policy"))
    return {name: {f["policy"] for f in findings if f["site"] == name} for name in CASES}


@pytest.mark.parametrize("case", CASES)
def test_a_crawler_is_found_by_its_policy_and_a_near_miss_by_none(found, case):
    policy = CASES[case][0]
    assert policy in found[case] if policy else found[case] == set()


def test_every_behaviour_policy_has_a_case():
    waiting = {policy.name for policy in WEB.policies if policy.waits}
    assert waiting <= {policy for policy, _, _ in CASES.values()} - {None}
