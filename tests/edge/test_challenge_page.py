"""The challenge in Chromium."""

import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect

from benchmarks.nginx_process import free_port
from crawlwall_edge.bundle import RETRY_SCRIPT, BundleOptions
from tests.edge.passes import AGENT, group_of
from tests.edge.redis_server import RedisServer, value
from tests.nginx import Nginx

WIFI, MOBILE = "198.51.100.7", "203.0.113.9"
SLOWLY = {"timeout": 30_000}
FORM = """<link rel=icon href=data:,>
<form method=post action=/book/seat enctype=multipart/form-data>
<input name=name><input name=photo type=file><button>Book</button></form>"""
SITE = f"""
    default_type text/html;
    add_header Cache-Control no-store;
    location / {{ try_files $uri /index.html; }}
    location /strict/ {{
        add_header Content-Security-Policy "default-src 'self'" always;
        try_files /index.html =404;
    }}
    location /stripped/ {{
        rewrite_by_lua_block {{ ngx.req.clear_header("Cookie") }}
        try_files /index.html =404;
    }}
    location = /helped {{
        sub_filter '<form' '<script src="/{RETRY_SCRIPT}"></script><form';
        try_files /form.html =404;
    }}
    location = /{RETRY_SCRIPT} {{ alias bundle/{RETRY_SCRIPT}; default_type text/javascript; }}
    location /book/ {{
        default_type text/plain;
        content_by_lua_block {{
            ngx.req.read_body()
            ngx.say("Booked ", ngx.var.http_x_seat or "", ngx.req.get_body_data() or "")
        }}
    }}
"""


class Shop:
    def __init__(self, nginx, redis, secure_port):
        self.secure_url = f"https://shop.test:{secure_port}"
        self.nginx, self.redis, self.url = nginx, redis, f"http://shop.test:{nginx.port}"
        self._seen = 0

    def challenge(self, *entries):
        self.redis.rebuild({f"shop {entry}": value("challenge") for entry in entries})
        self.nginx.catch_up()

    def actions(self, start):
        """What happened to the requests for some targets since the last call."""
        self.nginx.catch_up()
        events = self.nginx.events()
        new, self._seen = events[self._seen :], len(events)
        ours = (e for e in new if e["target"].startswith(start) and "=script" not in e["target"])
        return [event["action"] for event in ours]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=shop.test -keyout key -out crt"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    port = free_port()
    site = (
        f"listen 127.0.0.1:{port} ssl http2; ssl_certificate crt; ssl_certificate_key key; {SITE}"
    )
    with RedisServer(folder) as redis:
        choices = {"redis_url": redis.url, "events": folder / "events", "site": "shop"}
        with Nginx(folder, BundleOptions(cookie_key="k", **choices), server=site) as nginx:
            (folder / "www" / "form.html").write_text(FORM)
            (folder / "photo").write_text("my photo")
            yield Shop(nginx, redis, port)


@pytest.fixture
def shop(running):
    running.challenge()
    running.actions("/")
    return running


def visitor(browser, **options):
    headers = {"X-Test-Peer": WIFI}
    return closing(browser.new_context(user_agent=AGENT, extra_http_headers=headers, **options))


@pytest.fixture
def page(chromium):
    with visitor(chromium, ignore_https_errors=True) as context:
        yield context.new_page()


def shows(page, text):
    expect(page.locator("body")).to_contain_text(text, use_inner_text=True, **SLOWLY)


def fill_in(page, shop, url):
    page.goto(url)
    page.fill("[name=name]", "Zoë Li")
    page.set_input_files("[name=photo]", shop.nginx.folder / "photo")


def test_a_person_arrives_where_they_asked_also_after_each_change_of_address(shop, page):
    shop.challenge(f"group {group_of('hotel')}")
    problems, url = [], f"{shop.url}//hotel/1?next=//other.test&a=%0d%0a%3Cscript%3E#rooms"
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda said: "Policy" in said.text and problems.append(said.text))

    for address in (WIFI, MOBILE, WIFI):
        page.context.set_extra_http_headers({"X-Test-Peer": address})
        page.goto("about:blank")
        page.goto(url)
        shows(page, "Welcome")
        assert page.url == url

    assert shop.actions("//hotel/") == ["challenge", "passed", "challenge", "passed", "passed"]
    assert (page.evaluate("crypto.subtle"), problems) == (None, [])


def test_over_https_the_pass_also_comes_with_a_form_from_a_payment_provider(shop, page):
    shop.challenge(f"group {group_of('hotel', major=2)}")
    page.goto(f"{shop.secure_url}/hotel/1")
    shows(page, "Welcome")
    assert shop.actions("/hotel/") == ["challenge", "passed"]
    assert shop.nginx.events()[-1]["headers"]["scheme"] == "https"

    fill_in(page, shop, f"{shop.secure_url.replace('shop.test', 'bank.test')}/form.html")
    shop.challenge(f"client {WIFI}")
    page.evaluate("url => document.forms[0].action = url", f"{shop.secure_url}/book/paid")
    page.click("button")
    shows(page, "my photo")
    assert shop.actions("/book/") == ["passed"]


def test_it_runs_under_the_sites_own_content_security_policy(shop, page):
    shop.challenge(f"group {group_of('strict')}")
    page.goto(f"{shop.url}/strict/1")
    shows(page, "Welcome")
    assert shop.actions("/strict/") == ["challenge", "passed"]


def test_without_javascript_or_cookies_it_says_so_and_stays(shop, page, chromium):
    shop.challenge(f"client {WIFI}")
    with visitor(chromium, java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(f"{shop.url}/hotel/1")
        assert "needs JavaScript and cookies" in plain.get_by_role("status").inner_text()
        assert "7K2M-9QXD-4TBA" in plain.inner_text("main")

    switch = page.context.new_cdp_session(page)
    switch.send("Emulation.setDocumentCookieDisabled", {"disabled": True})
    page.goto(f"{shop.url}/hotel/1")
    shows(page, "This check needs cookies")
    assert shop.actions("/hotel/") == ["challenge"] * 2


def test_it_gives_up_when_the_pass_never_arrives(shop, page):
    shop.challenge(f"client {WIFI}")
    page.goto(f"{shop.url}/stripped/1")
    shows(page, "its result does not reach the site")
    assert shop.actions("/stripped/") == ["challenge"] * 5


def test_a_form_that_meets_a_new_challenge_is_sent_once_with_all_that_was_typed(shop, page):
    fill_in(page, shop, f"{shop.url}/form.html")
    shop.challenge(f"client {WIFI}")

    page.click("button")

    shows(page, "my photo")
    assert "Zoë Li" in page.inner_text("body")
    assert shop.actions("/book/") == ["challenge", "passed"]


def test_another_sites_form_is_sent_again_only_by_the_person(shop, page):
    fill_in(page, shop, f"{shop.url.replace('shop.test', 'bank.test')}/form.html")
    page.evaluate("url => document.forms[0].action = url", f"{shop.url}/book/paid")
    shop.challenge(f"client {WIFI}")

    page.click("button")

    shows(page, "Done. Reload this page")
    assert shop.actions("/book/") == ["challenge"]
    page.reload()
    shows(page, "my photo")


CALLS = {
    "fetch": """async () => {
        const booking = {method: "POST", headers: {"X-Seat": "7A"}, body: "Li"};
        const reply = await fetch("/book/1", booking);
        return [`${reply.status} ${await reply.text()}`];
    }""",
    "XMLHttpRequest": """() => new Promise((resolve) => {
        const call = new XMLHttpRequest(), seen = [];
        call.onreadystatechange = () => call.readyState === 4
            && seen.push(`${call.status} ${call.responseText}`);
        call.onloadend = () => resolve(seen);
        call.open("POST", "/book/1");
        call.setRequestHeader("X-Seat", "7A");
        call.send("Li");
    })""",
}


@pytest.mark.parametrize("call", CALLS)
def test_with_the_retry_script_a_pages_call_never_sees_the_challenge(shop, page, call):
    page.goto(f"{shop.url}/helped")
    shop.challenge(f"client {WIFI}")

    assert page.evaluate(CALLS[call]) == ["200 Booked 7ALi\n"]
    assert shop.actions("/book/") == ["challenge", "passed"]


def test_without_it_any_page_in_another_tab_clears_the_way(shop, page):
    fill_in(page, shop, f"{shop.url}/form.html")
    shop.challenge(f"group {group_of('book', origin=shop.url)}")
    assert "in a new tab" in page.evaluate(CALLS["fetch"])[0]

    tab = page.context.new_page()
    tab.goto(shop.url)
    shows(tab, "Welcome")

    assert page.evaluate(CALLS["fetch"]) == ["200 Booked 7ALi\n"]
    assert page.input_value("[name=name]") == "Zoë Li"
