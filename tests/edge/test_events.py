"""What an event holds."""

import hashlib
import json
import random
import re
import socket
import time
from urllib.parse import quote

import pytest

READS_BODIES = "location /api/ { content_by_lua_block { ngx.req.read_body() ngx.say('ok') } }"
FORM, JSON = "application/x-www-form-urlencoded", "application/json"
SECRET = "hunter2hunter2hunter2"
WEB_TOKEN = f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{SECRET}"


def test_an_event_describes_its_request(start):
    nginx = start()
    before = time.time() * 1000
    sent = {"User-Agent": 'A "browser"', "Referer": "https://a.example/?q=1", "Host": "A.example"}
    sent |= {"Sec-Fetch-Mode": "navigate", "X-Forwarded-For": "192.0.2.1", "X-Request-Id": "mine"}
    nginx.get("/index.html?q=%20", "198.51.100.7", sent)

    [event] = nginx.events(1)

    assert nginx.lines()[0].startswith(b'{"crawlwall":1,')
    assert re.fullmatch("[0-9a-f]{32}", event.pop("id"))
    assert before - 1 <= event.pop("time") <= time.time() * 1000
    assert event.pop("duration_ms") >= 0
    assert event == {
        "crawlwall": 1,
        "server": socket.gethostname(),
        "site": "shop",
        "action": "allow",
        "peer": "198.51.100.7",
        "forwarded": "192.0.2.1",
        "host": "a.example",
        "method": "GET",
        "target": "/index.html?q=%20",
        "protocol": "HTTP/1.1",
        "status": 200,
        "bytes": 600,
        "response_type": "text/html",
        "connections": 1,
        "user_agent": 'A "browser"',
        "referer": "https://a.example/?q=1",
        "headers": {"accept-encoding": "identity", "sec-fetch-mode": "navigate"},
    }


def test_each_request_is_one_event_however_it_is_served(start):
    nginx = start(
        server="""
        log_subrequest on;
        error_page 400 405 /index.html;
        location /tried { try_files /missing @named; }
        location @named { rewrite ^ /index.html last; }
        location /guarded { auth_request /index.html; }
        location /returned { return 204; }
        location /closed { return 444; }
        """
    )
    for target in ("/", "/tried", "/guarded", "/returned"):
        nginx.get(target)
    nginx.get("/index.html", method="DELETE")
    for data in (b"GET /closed HTTP/1.0\r\n\r\n", b"GET /%zz HTTP/1.0\r\n\r\n", b"GET /old\r\n"):
        nginx.send(data)
    nginx.send(b"\x16\x03\x01\r\n")
    nginx.send(b"")
    nginx.stop()

    assert [(e.get("method"), e.get("target"), e["status"]) for e in nginx.events()] == [
        *[("GET", "/", 200), ("GET", "/tried", 200), ("GET", "/guarded", 404)],
        *[("GET", "/returned", 204), ("DELETE", "/index.html", 405), ("GET", "/closed", 444)],
        *[("GET", "/%zz", 400), ("GET", "/old", 404), (None, None, 400)],
    ]
    assert "crawlwall:" not in nginx.error_log()


def test_no_bytes_make_an_event_unreadable_or_too_long(start):
    nginx = start(
        http="large_client_header_buffers 32 64k; client_body_buffer_size 64k;",
        server=READS_BODIES,
        body_paths=["/api/.*"],
        cookies=["id"],
    )
    rng = random.Random(1)
    pieces = [
        b"\x01",
        b'"',
        b"\\",
        b"\xff",
        b"\xe4\xb8",
        b"\xed\xa0\x80",
        "中😀".encode(),
        b"%",
        b"=",
    ]
    names = (b"User-Agent", b"Referer", b"Accept", b"Cookie", b"X-Forwarded-For", b"Content-Type")

    def noise(allowed=pieces):
        return b"".join(rng.choices(rng.sample(allowed, 2), k=rng.choice([1, 30, 300, 7000])))

    for _ in range(60):
        body = b"{" + noise(pieces[1:])
        head = b"POST /api/%s?%s HTTP/1.0\r\n" % (b"a", noise(pieces[1:]))
        head += b"".join(b"%s: %s\r\n" % (name, noise()) for name in names)
        nginx.send(head + b"Content-Length: %d\r\n\r\n" % len(body) + body)
    nginx.get(headers={"User-Agent": "中😀\t".encode() + b"\xff."})
    nginx.stop()

    assert len(nginx.events()) == 61
    assert max(map(len, nginx.lines())) < 64 * 1024
    assert nginx.events()[-1]["user_agent"] == "中😀\t\ufffd."


def test_no_mix_of_secrets_and_syntax_costs_a_request_its_event(start):
    nginx = start(server=READS_BODIES, body_paths=["/api/.*"])
    rng = random.Random(2)
    pieces = [*'{}[]<>/":,;&=?%@\\', "%25", "%3D", "%00", "://", "token", "name", "code", WEB_TOKEN]

    def mix():
        return "".join(rng.choices(pieces, k=rng.choice([3, 10, 200])))

    for _ in range(300):
        headers = {"Referer": mix(), "Content-Type": FORM}
        nginx.get(f"/api/?{mix()}", None, headers, "POST", rng.choice(["{", "<", "a="]) + mix())
    nginx.get("/health" + ";pw=a" * 1600 + "/../search")
    nginx.stop()

    assert len(nginx.events()) == 301
    assert nginx.events()[-1]["target"].endswith("/../search")


def test_forwarded_lines_are_joined_and_cut_between_addresses(start):
    nginx = start()
    nginx.send(b"GET / HTTP/1.0\r\nX-Forwarded-For: 1.1.1.1\r\nX-Forwarded-For: 2.2.2.2\r\n\r\n")
    nginx.get(headers={"X-Forwarded-For": "198.51.100.77, " * 400 + "192.0.2.1"})

    joined, cut = (event["forwarded"] for event in nginx.events(2))

    assert joined == "1.1.1.1, 2.2.2.2"
    assert re.fullmatch(r"(198\.51\.100\.77, ){31,100}192\.0\.2\.1", cut)


@pytest.mark.parametrize(
    ("server", "site", "label"),
    [
        ("server_name Shop.Example;", None, "shop.example"),
        ("server_name *.example;", None, "default"),
        ("server_name _;", None, "default"),
        ("server_name shop.example;", "Given", "given"),
        ("set $crawlwall_site own;", "given", "own"),
    ],
)
def test_the_server_chooses_the_site(start, server, site, label):
    nginx = start(server=server, site=site)
    nginx.get(headers={"Host": "made-up.example"})

    assert nginx.events(1)[0]["site"] == label


def test_only_named_cookies_are_kept_as_hashes_that_servers_share(redis, start):
    redis.rebuild(cookies=["JSESSIONID"])
    servers = [start(redis, cookies=["id"], cookie_key=key, enforce=False) for key in "aab"]
    for nginx in servers:
        nginx.get(headers={"Cookie": f"uid=1; x=id=2; JSESSIONID={SECRET};id=3; other={SECRET}"})
    servers[0].get(headers={"Cookie": "id=3"})

    first, second, foreign = (nginx.events(1)[0]["cookie"] for nginx in servers)

    assert re.fullmatch("id=[0-9a-f]{16}; JSESSIONID=[0-9a-f]{16}", first)
    assert first == second != foreign
    assert first.startswith(servers[0].events(2)[1]["cookie"])


def test_urls_and_headers_keep_no_credentials(start):
    nginx = start()
    nested = quote(f"https://a.example/?token={SECRET}&b=1", safe="")
    queries = [f"{name}={SECRET}" for name in ("password", "user[pass%77ord]", "code", "sig")]
    queries += [
        f"next={nested}",
        f"next={quote(nested)}",
        f"t={WEB_TOKEN}",
        f"u=/?api_key={SECRET}",
    ]
    targets = [f"/?a=1&{query}&z=2" for query in queries]
    targets += [f"/p;jsessionid={SECRET}?a=1&z=2", f"/reset/{WEB_TOKEN}?a=1&z=2"]
    for target in targets:
        referer = f"https://me:{SECRET}@a.example{target}"
        nginx.get(target, headers={"Authorization": f"Bearer {SECRET}", "Referer": referer})
    harmless = "/bypass/token/?code=CAN&compass=1&author=me&q=password"
    nginx.get(harmless)
    nginx.get("/health;token=a/../search/token=b/../x://y@z/..")

    *events, last, disguised = nginx.events(len(targets) + 2)

    assert [line for line in nginx.lines() if SECRET.encode() in line] == []
    assert [e["target"] for e in events if not re.search(r"\?a=1&(.*&)?z=2$", e["target"])] == []
    assert last["target"] == harmless
    assert disguised["target"].endswith("/../search/token=b/../x://y@z/..")


def test_bodies_are_kept_on_chosen_paths_without_credentials(start):
    nginx = start(server=READS_BODIES, body_paths=["/api/search"])
    document = json.dumps({"from": "CAN", "user": {"newPassword": SECRET, "pin": [SECRET]}})
    cleaned = [
        (FORM, f"from=CAN&password={SECRET}"),
        (FORM, f"json={quote(document)}"),
        (JSON, document),
        (JSON, json.dumps({"from": "CAN", "inner": document})),
        (JSON, f'{{"from": "CAN", "pass\\u0077ord": "{SECRET}"}}'),
        (JSON, json.dumps([{"name": "password", "value": SECRET}, {"from": "CAN"}])),
        ("text/xml", f"<q><a:Password><b>{SECRET}</b></a:Password><from>CAN</from></q>"),
        ("text/xml", f'<q><login token="{SECRET}"/><from>CAN</from></q>'),
    ]
    others = [
        ("/api/%73earch", JSON, '{"from":  "CAN"}'),
        ("/api/search", JSON, document[:-1]),
        ("/api/search", "multipart/form-data", f'--x\r\nname="password"\r\n\r\n{SECRET}'),
        ("/api/search/../login", FORM, "from=CAN"),
    ]
    for target, kind, body in [*(("/api/search", *each) for each in cleaned), *others]:
        nginx.get(target, headers={"Content-Type": kind}, method="POST", body=body)

    bodies = [event.get("body") for event in nginx.events(len(cleaned) + len(others))]

    assert [body for body in bodies[: len(cleaned)] if SECRET in body or "CAN" not in body] == []
    assert bodies[len(cleaned) :] == ['{"from":  "CAN"}', "removed", None, None]


def test_a_secret_header_marks_its_event_and_is_never_written(redis, start):
    digest = hashlib.sha256(SECRET.encode()).hexdigest()
    redis.rebuild(exemptions=[{"header": "user-agent", "sha256": digest}])
    nginx = start(redis, enforce=False)
    nginx.get(headers={"User-Agent": SECRET})
    nginx.get(headers={"User-Agent": "a guess"})

    found = [(event.get("exempt"), event.get("user_agent")) for event in nginx.events(2)]

    assert found == [(True, None), (None, "a guess")]
