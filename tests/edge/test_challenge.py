"""Who gets the challenge page, and what a pass is good for."""

import json
import re

from benchmarks.waiting import eventually
from crawlwall.decisions import manual
from tests.decisions.desk import WITH_GROUPS, desk_at, swarm
from tests.edge.passes import (
    AGENT,
    BROWSER,
    SCRIPT,
    answers,
    group_of,
    pass_for,
    puzzle_in,
    showing,
    signed,
)
from tests.edge.redis_server import value

PERSON, NEIGHBOUR, STRANGER = "198.51.100.7", "198.51.100.8", "203.0.113.9"
KEY, HOUR = "a key for passes", 3600
CHALLENGED = {"shop network 198.51.100.0/24": value("challenge", seconds=86_400)}
STYLES = [{"field": "path", "pattern": r"(?i).*\.css"}]
ANY_PAGE = "location / { try_files $uri /index.html; }"

CHROME = "Mozilla/5.0 (Windows NT 10.0) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0"
PEOPLE = [
    {},
    {"User-Agent": "Mozilla/5.0 (Linux; Android 9; CUBOT X19) AppleWebKit/537.36 (like Gecko)"},
    {"User-Agent": CHROME, "X-Requested-With": "com.example.app"},
    {"User-Agent": "my own", "Sec-Fetch-Mode": "navigate"},
]
PROGRAMS = [
    {"User-Agent": "git/2.47.0", "Accept": "*/*"},
    {"User-Agent": "Java/1.8.0", "Accept": "text/html, image/gif, image/jpeg, */*; q=.2"},
    {"User-Agent": "Mozilla/5.0+(compatible; UptimeRobot/2.0; http://www.uptimerobot.com/)"},
    {"User-Agent": "Mozilla/5.0 (compatible; Miniflux/2.2.0; +https://miniflux.app)"},
    {"User-Agent": f"{CHROME} StatusCake"},
    {"Accept": "application/atom+xml,application/rss+xml;q=0.9,text/html;q=0.7"},
    {"Sec-Fetch-Mode": "cors"},
    {"X-Requested-With": "XMLHttpRequest"},
]


def test_only_a_browser_that_opens_a_page_gets_html(redis, start):
    others = {f"shop client {NEIGHBOUR}": value(), f"shop client {STRANGER}": value("throttle")}
    # Made now, since its hour is checked below.
    redis.rebuild(dict.fromkeys(CHALLENGED, value("challenge")) | others)
    nginx = start(redis)

    def kind(client, headers, method="GET"):
        return nginx.get("/", client, BROWSER | headers, method).headers.get_content_type()

    for client in (PERSON, NEIGHBOUR, STRANGER):
        assert {kind(client, headers) for headers in PEOPLE} == {"text/html"}
        assert {kind(client, headers) for headers in PROGRAMS} == {"text/plain"}
        assert {kind(client, {}, method) for method in ("HEAD", "POST", "PUT")} == {"text/plain"}
    assert nginx.status()["challenges_served"] == len(PEOPLE)

    reply = nginx.get("/book", PERSON, SCRIPT, "POST", '{"card": "4111"}')
    said = json.loads(reply.text)
    assert (reply.status, said["error"], said["reference"]) == (429, "challenge", "7K2M-9QXD-4TBA")
    assert 3000 < said["retry_after"] == int(reply.headers["Retry-After"]) <= HOUR


def test_the_page_holds_nothing_of_the_request_and_no_secret(redis, start):
    redis.rebuild(CHALLENGED)
    nginx = start(redis, server="expires 1d;", pass_key=KEY)
    mark = 'mine"><script>$script'
    form = {"Content-Type": "application/x-www-form-urlencoded", "Origin": mark, "Referer": mark}
    headers = BROWSER | form | {"User-Agent": AGENT + mark, "Cookie": f"crawlwall_pass={mark}"}

    reply = nginx.get(f"//mine.example/%0d%0aMine:?{mark}", PERSON, headers, "POST", mark)

    whole = f"{reply.headers}{reply.text}"
    assert (reply.status, reply.headers.get_all("Cache-Control")) == (429, ["private, no-store"])
    assert "Checking your browser" in whole
    assert not any(text in whole.lower() for text in ("mine", KEY, "location:"))
    assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'no")
    assert [f.name for f in nginx.bundle.rglob("*.*") if KEY in f.read_text()] == ["secrets.json"]


def test_a_pass_is_for_one_client_agent_and_site_on_every_nginx_of_the_installation(redis, start):
    wide = {"* network 198.51.100.0/24": value("challenge")}
    redis.rebuild(wide | {"* network 2001:db8::/48": value("challenge")})
    first, second = (start(redis, server=ANY_PAGE, pass_key=KEY) for _ in range(2))
    foreign, other_site = start(redis), start(redis, site="blog", pass_key=KEY)
    mine = pass_for(puzzle_in(first.get("/", PERSON, BROWSER)))
    mobile = pass_for(puzzle_in(first.get("/", "2001:db8::1", SCRIPT)))

    def status(nginx, client, **more):
        return nginx.get("/", client, showing("junk", mobile, mine) | more).status

    assert [status(each, PERSON) for each in (first, second)] == [200, 200]
    assert [status(each, PERSON) for each in (foreign, other_site)] == [429, 429]
    assert [status(first, NEIGHBOUR), status(first, PERSON, **{"User-Agent": CHROME})] == [429, 429]
    assert [status(first, "2001:db8::2"), status(first, "2001:db8:0:1::1")] == [200, 429]
    assert [(event["action"], event["decision"]) for event in second.events(1)] == [
        ("passed", "7K2M-9QXD-4TBA")
    ]

    for action, refused in (("throttle", 429), ("block", 403)):
        for entry in (f"shop client {PERSON}", f"shop group {group_of()}"):
            redis.change({entry: value(action)})
            second.catch_up()
            reply = second.get("/", PERSON, showing(mine))
            assert (reply.status, "data-puzzle" in reply.text) == (refused, False)
            redis.change({entry: ""})


def test_forged_and_expired_passes_and_answers_get_the_challenge_again(redis, start):
    redis.rebuild(CHALLENGED)
    nginx = start(redis, pass_key=KEY)
    puzzle, old, expired = (signed(KEY, PERSON, left) for left in (6 * HOUR, HOUR, -1))
    right, (_, end, salt, signature) = answers(puzzle), puzzle.split(".")
    forged = [
        puzzle,
        *(pass_for(puzzle, wrong) for wrong in ([], right[:7], right[:1] * 8, right[::-1])),
        *(pass_for(puzzle, [*right[:7], last]) for last in (right[7] + 1, right[6] + 2**32)),
        pass_for(puzzle, [*right[:7], "9" * 400]),
        pass_for(puzzle, answers(old)),
        pass_for(f"1.{int(end) + 1}.{salt}.{signature}", right),
        pass_for(f"1.{end}.1{salt[1:]}.{signature}", right),
        pass_for(f"2.{end}.{salt}.{signature}", right),
        pass_for(signed("a guess", PERSON, 6 * HOUR)),
        pass_for(expired),
        "~" * 4000,
    ]

    def status(cookie, headers=SCRIPT):
        return nginx.get("/", PERSON, showing(cookie, headers=headers)).status

    assert {status(each) for each in forged} == {429}
    assert status(pass_for(puzzle)) == 200
    # A page renews an old pass, so that the forms on it do not meet its end.
    assert [status(pass_for(old)), status(pass_for(old), BROWSER)] == [200, 429]
    assert (nginx.status()["challenges_passed"], nginx.status()["errors"]) == (2, 0)

    count = len(forged) + 3
    claim = SCRIPT | {"Crawlwall-Outcome": "passed,7K2M-9QXD-4TBA,AAAA"}
    assert [nginx.get("/", client, claim).status for client in (PERSON, STRANGER)] == [429, 200]
    assert [event["action"] for event in nginx.events(count + 2)[count:]] == ["challenge", "allow"]


def test_a_puzzle_buys_so_many_requests_however_often_it_is_answered(redis, start):
    redis.rebuild(CHALLENGED, filters=STYLES)
    nginx = start(redis, server=ANY_PAGE, workers=2)
    puzzle = puzzle_in(nginx.get("/", PERSON, BROWSER))
    nine = answers(puzzle, 9)
    one, another = pass_for(puzzle, nine[:8]), pass_for(puzzle, nine[1:])

    def served(times, cookie, headers, target="/hotel/1"):
        asked = showing(cookie, headers=headers)
        return sum(nginx.get(target, PERSON, asked).status == 200 for _ in range(times))

    assert served(5, one, SCRIPT, "/site.css") == 5
    assert served(200, one, BROWSER) == 200
    nginx.reload()
    assert served(101, another, BROWSER) == 100
    assert served(700, one, SCRIPT) == 699


def test_a_group_takes_in_new_addresses_but_no_spared_client_asset_or_other_request(redis, start):
    entries = {
        f"shop group {group_of('hotel')}": value("challenge"),
        f"shop spared {PERSON}": value("spare"),
        f"shop spared {NEIGHBOUR}": value("spare"),
        f"shop client {NEIGHBOUR}": value("throttle"),
        f"blog spared {STRANGER}": value("spare"),
    }
    redis.rebuild(entries, filters=STYLES, shielded=["192.0.2.0/24"])
    nginx = start(redis, server=ANY_PAGE)

    def status(target="/hotel/1", client=STRANGER, **more):
        return nginx.get(target, client, BROWSER | more).status

    assert [status(), status(client="2001:db8::7"), status(client=NEIGHBOUR)] == [429] * 3
    assert [status("/hotel/1;.css"), status("/hotel/a.css;%2f..%2f1")] == [429] * 2
    assert [status(client=PERSON), status(client="192.0.2.1")] == [200] * 2
    assert status("/hotel/A.CSS", client="2001:db8:1::7") == 200
    assert [status("/tour/1"), status(Referer="https://find.example/")] == [200] * 2
    assert status(**{"User-Agent": CHROME}) == 200

    redis.change({f"shop spared {PERSON}": value("spare", seconds=1)})
    eventually(lambda: status(client=PERSON) == 429)
    redis.change({f"shop group {group_of('hotel')}": ""})
    eventually(lambda: status() == 200)


def test_a_client_that_loads_an_asset_is_spared_at_once_even_without_a_referer(redis, start):
    redis.rebuild({f"* group {group_of('hotel')}": value("challenge")}, filters=STYLES)
    nginx = start(redis, server=ANY_PAGE, workers=2)
    referred = BROWSER | {"Referer": "http://shop.test/"}

    nginx.get("/site.css", PERSON, referred)
    nginx.get("/site.css", NEIGHBOUR, BROWSER)
    nginx.get("/tour/1", STRANGER, referred)
    nginx.get("/site.css?crawlwall=script", STRANGER, referred)

    clients = (PERSON, NEIGHBOUR, STRANGER)
    assert [nginx.get("/hotel/1", each, BROWSER).status for each in clients] == [200, 200, 429]


def test_no_odd_request_gets_past_by_making_the_check_fail(redis, start):
    entries = CHALLENGED | {f"shop group {group_of(agent='')}": value("challenge")}
    redis.rebuild(entries, filters=[{"field": "path", "pattern": r"/(?:a|(b))*\.css"}])
    nginx = start(redis, server=ANY_PAGE)
    cookies = [b"crawlwall_due=%00%ff", b"crawlwall_due=" + b"A" * 7000, b"crawlwall_pass=\xff"]
    heads = [b"GET /" + b"ab" * 3900 + b".cs HTTP/1.0", b"BREW /\xff%ff?\xff HTTP/1.0"]
    heads += [b"GET / HTTP/1.0\r\nCookie: " + cookie for cookie in cookies]
    heads += [b"GET / HTTP/1.0" + b"\r\nCrawlwall-Outcome: passed,," * 2]

    for client in (PERSON, STRANGER):
        replies = [
            nginx.send(head + f"\r\nX-Test-Peer: {client}\r\n\r\n".encode()) for head in heads
        ]
        assert {reply.split()[1] for reply in replies} == {b"429"}
    assert b"Too many requests" in nginx.send(b"GET /\r\n")


def test_no_group_is_worked_out_while_none_is_decided(redis, start):
    redis.rebuild({f"shop spared {PERSON}": value("spare")})
    counting = """location = /checksums {
        access_by_lua_block { }
        content_by_lua_block {
            local real = ngx.crc32_long
            if not package.loaded.seen then
                package.loaded.seen = { 0 }
                rawset(ngx, "crc32_long", function(text)
                    package.loaded.seen[1] = package.loaded.seen[1] + 1
                    return real(text)
                end)
            end
            ngx.print(package.loaded.seen[1])
        }
    }"""
    nginx = start(redis, server=counting)

    def works_one_out():
        before = nginx.get("/checksums").text
        nginx.get("/", STRANGER)
        return nginx.get("/checksums").text != before

    assert not works_one_out()
    redis.change({"shop group 1-1/": value("challenge")})
    eventually(works_one_out)
    redis.change({"shop group 1-1/": value("challenge", seconds=1)})
    eventually(lambda: not works_one_out())


def test_a_finding_on_a_group_reaches_nginx_and_its_reference_lifts_it(mysql_url, redis, start):
    with desk_at(mysql_url, redis.url) as desk:
        desk.publish(f"{WITH_GROUPS}filters: [{{name: styles, pattern: '.*\\.css'}}]")
        desk.enforce()
        desk.record(swarm(group_of("hotel"), spared=[PERSON]))
        desk.sync.step()
        nginx = start(redis, server=ANY_PAGE)

        page = nginx.get("/hotel/1", STRANGER, BROWSER)
        assert nginx.get("/hotel/1", PERSON, BROWSER).status == 200
        assert nginx.get("/hotel/1.css", STRANGER, BROWSER).status == 200

        manual.unblock(desk.ledger, re.search("<code>(.*)</code>", page.text)[1], None, "ann", "")
        eventually(lambda: nginx.get("/hotel/1", STRANGER, BROWSER).status == 200)
