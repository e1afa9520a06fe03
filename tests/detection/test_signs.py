import json

import polars as pl

from crawlwall.detection import signs
from tests.detection.reference import FIREFOX
from tests.rows import request, requests_table

CHROME = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/131.0.0.0 Safari/537.36"
)
SAFARI = (
    "Mozilla/5.0 (iPhone; CPU iPhone OS 15_8 like Mac OS X) AppleWebKit/605.1.15 "
    "(KHTML, like Gecko) Version/15.6 Mobile/15E148 Safari/604.1"
)


def check(sign, yes, no):
    cases = [request(line=n, **values) for n, values in enumerate(yes + no)]
    shown = pl.DataFrame(requests_table(cases)).select(sign).rows()
    assert [case for case, (holds,) in zip(yes + no, shown, strict=True) if holds] == yes
    assert None not in {holds for (holds,) in shown}


def sent(agent, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return {"user_agent": agent, "browser_headers": json.dumps(named, separators=(",", ":"))}


def test_what_is_a_page():
    yes = [
        *({"path": path} for path in ("/", "/rapid/7", "/feedback", "/covers-of-1999")),
        {"target": "/item/7?_rsc=1a2b", "direct": True},
        {"status": 304},
        {"status": 404},
        {"method": None, "status": None},
        {"response_type": "text/html; charset=utf-8"},
    ]
    no = [
        *(
            {"path": p}
            for p in ("/api/7", "/v2/items", "/blog/feed/", "/cover/152", "/a.json", None)
        ),
        {"target": "/item/7?_rsc=1a2b"},
        {"method": "POST"},
        {"status": 301},
        {"status": 206},
        {"path": "/manual.pdf"},
        sent(CHROME, sec_fetch_site="cross-site", sec_fetch_dest="image"),
        {"filtered": True},
        {"response_type": "application/json"},
        sent(CHROME, sec_purpose="prefetch"),
    ]
    check(signs.looks_like_a_page(), yes, no)


def test_a_program_that_no_list_knows_is_not_taken_for_a_browser():
    old = "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1)"
    programs = (
        "Mozilla/5.0 (compatible; UptimeCheck/3.1)",
        f"{CHROME} Checker/2 (+https://checker.example/)",
        f"{CHROME} (ops@checker.example)",
        "okhttp/4.12.0",
    )
    yes = [{"user_agent": agent} for agent in (CHROME, SAFARI, FIREFOX, old, "Mozilla/5.0")]
    no = [*({"user_agent": agent} for agent in programs), {"user_agent": None}]
    check(signs.claims_a_browser(), yes, no)


def test_requests_that_another_site_may_have_caused():
    foreign, own = {"referer": "https://evil.example/"}, {"referer": "https://shop.example/login"}
    host = {"host": "shop.example"}
    yes = [
        foreign,
        host | {"referer": "https://evil.example/a"},
        sent("", sec_fetch_site="cross-site"),
    ]
    no = [
        {},
        own,
        host | own,
        host | {"referer": "https://shop.example/"},
        host | {"referer": "https://www.shop.example/"} | sent("", sec_fetch_site="same-site"),
    ]
    check(signs.may_be_cross_site(), yes, no)


def test_browsers_that_cannot_exist():
    odd = (
        "Mozilla/5.0",
        "Mozilla/5.0 (Windows NT 10.0) Chrome/120.0",
        "Mozilla/5.0 (X11) Firefox/128.0",
        "Mozilla/4.0 (compatible; MSIE 6.0; Windows NT 10.0)",
        f"{CHROME} Firefox/128.0",
        CHROME.replace("5.0", "4.0", 1),
    )
    real = (CHROME, SAFARI, FIREFOX, "Mozilla/4.0 (compatible; MSIE 6.0; Windows NT 5.1)", None)
    yes = [
        *({"user_agent": agent} for agent in odd),
        {"user_agent": CHROME, "protocol": "HTTP/1.0"},
        {"user_agent": CHROME, "method": "HEAD", "direct": True},
    ]
    no = [*({"user_agent": agent} for agent in real), {"user_agent": CHROME, "method": "HEAD"}]
    check(signs.is_impossible(), yes, no)


def test_headers_that_do_not_fit_the_browser():
    plain = {"accept_language": "en"}
    secure = plain | {"scheme": "https", "sec_fetch_mode": "navigate"}
    yes = [
        sent(CHROME, accept="*/*"),
        sent(CHROME, accept='"accept-language":'),
        sent(CHROME, **plain, scheme="https"),
        sent(CHROME, **secure, sec_ch_ua='"Not_A Brand";v="8", "Chromium";v="120"'),
        sent(FIREFOX, **secure, sec_ch_ua='"Chromium";v="131"'),
    ]
    no = [
        {"user_agent": CHROME},
        sent(CHROME, **plain),
        sent(CHROME, **secure),
        sent(CHROME, **secure, sec_ch_ua='"Not_A Brand";v="8", "Chromium";v="131"'),
        sent(CHROME, upgrade="websocket", scheme="https"),
        sent(SAFARI, **plain, scheme="https"),
    ]
    check(signs.is_inconsistent(), yes, no)


def test_a_trap_counts_unless_another_page_caused_the_request():
    own = {"trap": True, "host": "shop.example", "referer": "https://shop.example:8443/list"}
    yes = [own, own | sent(CHROME, sec_fetch_dest="document"), {"trap": True, "direct": True}]
    no = [
        own | {"trap": False},
        own | {"referer": "https://evil.example/shop.example"},
        own | {"referer": "https://shop.example.evil.example/"},
        own | sent(CHROME, sec_fetch_dest="image"),
        own | sent(CHROME, sec_purpose="prefetch"),
        {"trap": True, "direct": True} | sent(CHROME, sec_fetch_site="cross-site"),
    ]
    check(signs.is_trapped(), yes, no)
