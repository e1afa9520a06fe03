"""Who is refused, and how."""

import hashlib
import re
import time

from benchmarks.waiting import eventually
from crawlwall_edge.bundle import OFF_SWITCH
from tests.edge.passes import BROWSER
from tests.edge.redis_server import value

CRAWLER, NEIGHBOUR, PERSON = "198.51.100.7", "198.51.100.8", "203.0.113.9"
BLOCKED = {f"shop client {CRAWLER}": value(seconds=86_400)}


def test_a_block_is_a_page_with_a_reference_that_nobody_caches(redis, start):
    redis.rebuild(BLOCKED)
    nginx = start(redis, server="expires 1d; error_page 403 =200 /index.html;")

    form = BROWSER | {"Content-Type": "application/x-www-form-urlencoded"}
    reply = nginx.get(client=CRAWLER, headers=form, method="POST", body="a=1")

    assert (reply.status, reply.headers.get_all("Cache-Control")) == (403, ["private, no-store"])
    assert "<code>7K2M-9QXD-4TBA</code>" in reply.text
    assert nginx.get(client=NEIGHBOUR).status == 200
    assert [(event["action"], event.get("decision")) for event in nginx.events(2)] == [
        ("block", "7K2M-9QXD-4TBA"),
        ("allow", None),
    ]


def test_the_body_of_a_refused_request_does_not_spoil_the_next_on_its_connection(redis, start):
    redis.rebuild(BLOCKED)
    nginx = start(redis)
    following = f"GET / HTTP/1.1\r\nHost: a\r\nX-Test-Peer: {PERSON}\r\nConnection: close\r\n\r\n"
    chunked = "Transfer-Encoding: chunked\r\n\r\n"

    def statuses(method, rest):
        refused = f"{method} / HTTP/1.1\r\nHost: a\r\nX-Test-Peer: {CRAWLER}\r\n{rest}"
        return re.findall(r"HTTP/1.1 (\d+)", nginx.send((refused + following).encode()).decode())

    for method in ("HEAD", "POST"):
        assert statuses(method, "Content-Length: 3\r\n\r\na=1") == ["403", "200"]
        assert statuses(method, f"{chunked}3\r\na=1\r\n0\r\n\r\n") == ["403", "200"]
        assert statuses(method, f"{chunked}no size\r\n") == ["400"]


def test_throttles_and_challenges_say_when_to_return(redis, start):
    actions = {CRAWLER: "throttle", PERSON: "challenge"}
    redis.rebuild({f"shop client {key}": value(action, 600) for key, action in actions.items()})
    nginx = start(redis)

    for client in actions:
        reply = nginx.get(client=client)
        assert (reply.status, reply.headers["Cache-Control"]) == (429, "private, no-store")
        assert 400 < int(reply.headers["Retry-After"]) <= 600
        assert reply.headers.get_content_type() == "text/plain"
    assert nginx.get(client=CRAWLER, headers=BROWSER).text.startswith("<!doctype")


def test_the_strongest_decision_on_this_site_wins_and_the_unknown_allows(redis, start):
    entries = {
        "* network 198.51.100.0/24": value("throttle"),
        f"store client {CRAWLER}": value() + " a-later-field",
        f"* client {CRAWLER}": value("throttle"),
        f"other client {NEIGHBOUR}": value(),
        "store client 192.0.2.1": value("tarpit"),
        "store group 192.0.2.2": value(),
        "store client 192.0.2.3": value(seconds=-1),
        "store client 192.0.2.4": "block soon",
        "store client 192.0.2.5/99": value(),
    }
    redis.rebuild(entries, sites={"shop": "store"})
    nginx = start(redis)

    assert [nginx.get(client=client).status for client in (CRAWLER, NEIGHBOUR)] == [403, 429]
    assert {nginx.get(client=f"192.0.2.{n}").status for n in range(1, 6)} == {200}
    assert (nginx.status()["entries"], nginx.status()["errors"]) == (4, 0)

    redis.change({f"store client {CRAWLER}": "", "* network 198.51.100.0/24": ""})
    nginx.catch_up()

    assert [nginx.get(client=client).status for client in (CRAWLER, NEIGHBOUR)] == [429, 200]


def test_shields_and_exemptions_in_force_win_over_a_block(redis, start):
    now = time.time() * 1000
    exemptions = [
        {"ranges": ["198.51.100.2/32"], "sites": ["shop"], "expires": now + 3_600_000},
        {"ranges": [f"100.{n // 256}.{n % 256}.0/24" for n in range(5000)] + ["198.51.100.3/32"]},
        {"ranges": ["198.51.100.4/32"], "sites": ["other"]},
        {"ranges": ["198.51.100.5/32"], "expires": now - 1},
        {"header": "x-pass", "sha256": hashlib.sha256(b"open sesame").hexdigest()},
    ]
    shielded = ["198.51.100.0/31", "200.0.0.0/5"]
    entries = {"* network 198.51.100.0/24": value(), f"* client {PERSON}": value()}
    redis.rebuild(entries, shielded=shielded, exemptions=exemptions)
    nginx = start(redis)

    statuses = [nginx.get(client=f"198.51.100.{n}").status for n in range(1, 6)]

    assert statuses == [200, 200, 200, 403, 403]
    assert nginx.get(client=PERSON).status == 200
    assert nginx.get(client=CRAWLER, headers={"X-Pass": "open sesame"}).status == 200
    assert nginx.get(client=CRAWLER, headers={"X-Pass": "open barley"}).status == 403


def test_only_a_trusted_proxy_names_the_client_in_the_last_of_its_lines(redis, start):
    redis.rebuild(BLOCKED, trusted_proxies=["127.0.0.0/8"])
    nginx = start(redis)

    def status(*lines):
        head = "".join(f"X-Forwarded-For: {line}\r\n" for line in lines)
        return int(nginx.send(f"GET / HTTP/1.0\r\n{head}\r\n".encode()).split()[1])

    assert [status(PERSON, CRAWLER), status(CRAWLER, PERSON)] == [403, 200]
    assert nginx.get(client=PERSON, headers={"X-Forwarded-For": CRAWLER}).status == 200


def test_the_off_switch_needs_no_service_and_no_reload(redis, start):
    redis.rebuild(BLOCKED)
    nginx = start(redis)
    redis.stop()

    (nginx.bundle / OFF_SWITCH).touch()
    eventually(lambda: nginx.get(client=CRAWLER).status == 200)
    assert nginx.status()["off"]

    (nginx.bundle / OFF_SWITCH).unlink()
    eventually(lambda: nginx.get(client=CRAWLER).status == 403)


def test_an_error_of_ours_allows(redis, start):
    redis.rebuild(BLOCKED, exemptions=[{"path": "/(unclosed"}])
    nginx = start(redis)

    assert [nginx.get(client=CRAWLER).status for _ in range(3)] == [200] * 3
    assert nginx.status()["errors"] >= 3
    assert nginx.error_log().count("crawlwall: judging a request") == 1

    redis.configure(exemptions="not a list")
    eventually(lambda: "crawlwall: reading the rules" in nginx.error_log())
    assert nginx.get(client=CRAWLER).status == 200

    redis.configure()
    eventually(lambda: nginx.get(client=CRAWLER).status == 403)

    (nginx.bundle / "lua" / "crawlwall" / "verdict.lua").write_text("not Lua")
    nginx.reload()
    assert nginx.get(client=CRAWLER).status == 200
    assert "crawlwall: not loaded" in nginx.error_log()
