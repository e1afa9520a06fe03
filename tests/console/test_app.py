import html
import re

import pytest
from pydantic import SecretStr

from benchmarks.console_routes import every_page, every_route
from crawlwall.decisions.explain import audit_trail
from crawlwall.settings import LOOPBACK
from tests.console.hosting import hidden, words
from tests.decisions.desk import CRAWLER, finding, now
from tests.rules.deployment import dead_port

ROUTES = list(every_route())
WRITES = [path for method, path in ROUTES if method != "GET"]
BLOCK = {"address": CRAWLER, "for": "1h"}
PAGES = every_page()


def test_no_route_answers_nobody(console):
    client = console.user(None).client
    assert {("GET", "/"), ("POST", "/decisions/block"), ("GET", "/ingests/x")} < set(ROUTES)
    for method, path in ROUTES:
        answer = client.request(method, f"/crawlwall{path}", follow_redirects=False)
        assert answer.status_code == (307 if method == "GET" else 401), path


def test_without_the_right_to_read_logs_only_the_style_sheet_is_shown(console):
    client = console.user("stranger").client
    answers = {path: client.request(method, f"/crawlwall{path}") for method, path in ROUTES}
    assert [path for path, each in answers.items() if each.status_code != 403] == ["/console.css"]


def test_a_viewer_sees_each_page_of_an_empty_store_and_no_button_that_writes(console):
    viewer = console.user("viewer")
    for path in PAGES:
        answer = viewer.get(path)
        assert answer.status_code == 200, path
        assert not re.search(r'(?s)method="post"(?:(?!</form>).)*<button', answer.text), path
        assert "unsafe" not in answer.headers["content-security-policy"], path


def test_a_viewer_cannot_write_even_with_a_token_of_their_own(console):
    viewer = console.user("viewer")
    for path in WRITES:
        assert "You may only look" in words(viewer.post(path, **BLOCK)), path


def test_a_write_needs_the_users_own_token_and_our_origin(console, ann, desk):
    own, bobs = (hidden(user.get("/rules/yaml"))["csrf"] for user in (ann, console.user("bob")))
    tries = [({}, {}), ({"csrf": bobs}, {}), ({"csrf": own}, {"sec-fetch-site": "same-site"})]
    for path in WRITES:
        for token, headers in tries:
            answer = ann.client.post(f"/crawlwall{path}", data=BLOCK | token, headers=headers)
            assert answer.status_code == 403, path
    assert audit_trail(desk.ledger, 9) == []


def test_an_empty_form_gets_a_message_and_never_a_crash(ann):
    for path in WRITES:
        assert ann.post(path).status_code < 500, path


def test_text_from_logs_and_users_stays_text_on_every_page(ann, desk):
    odd = "<i>'\"{{7+7}}"
    sample = {"time": now(), "target": odd, "user_agent": f"{odd}\x1b\u202e", "referer": odd}
    desk.record(finding(samples=[sample]), finding(site=odd))
    ann.post("/decisions/block", **BLOCK, where=odd, reason=odd)
    for path in PAGES:
        answer = ann.get(path, site=odd, url=odd, q=CRAWLER)
        assert answer.status_code == 200, path
        assert not re.search("<i>|\x1b|\u202e", answer.text), path
    assert odd + r"\x1b\u202e" in html.unescape(ann.get("/decisions", q=CRAWLER).text)


def test_a_notice_is_shown_only_to_the_user_it_was_made_for(console, ann):
    said = ann.post("/decisions/block", **BLOCK).url.params["said"]
    assert "Blocked 203.0.113.7" in ann.reads("/", said=said)
    assert "Blocked" not in console.user("bob").reads("/", said=said)


@pytest.mark.parametrize(
    ("setting", "url", "status"),
    [("mysql_url", "mysql://u:hush@{}/db", 503), ("redis_url", "redis://:hush@{}/0", 200)],
)
def test_a_service_that_is_down_is_named_without_its_password(console, ann, setting, url, status):
    assert ann.get("/").status_code == 200
    with dead_port() as port:
        down = {setting: SecretStr(url.format(f"{LOOPBACK}:{port}"))}
        console.host.given = console.host.given.model_copy(update=down)
        answer = ann.get("/")
    assert answer.status_code == status
    assert f"at {LOOPBACK}:{port}" in answer.text
    assert "hush" not in answer.text
