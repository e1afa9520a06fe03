"""A site's own nginx configuration goes on working."""

import re

import pytest

from crawlwall_edge.bundle import INCLUDE, BundleOptions, Handler, write_bundle
from tests.edge.redis_server import value

CRAWLER, PERSON = "198.51.100.7", "203.0.113.9"
EARLY = 'server_rewrite_by_lua_block { require("crawlwall").access() }'
LOCATIONS = """
    location /tried { try_files /missing @named; }
    location @named { rewrite ^ /index.html last; }
    location /returned { return 200; }
    location /open { satisfy any; allow all; try_files /index.html =404; }
    location /own { access_by_lua_block { } try_files /index.html =404; }
    location /private { satisfy any; deny all; auth_basic staff; auth_basic_user_file users; }
"""


@pytest.fixture(autouse=True)
def _blocked(redis):
    redis.rebuild({f"shop client {CRAWLER}": value()})


@pytest.mark.parametrize(("line", "skipping_access"), [("", 200), (EARLY, 403)])
def test_one_line_covers_the_locations_that_skip_the_access_phase(
    redis, start, line, skipping_access
):
    nginx = start(redis, http=line, server=LOCATIONS)

    def statuses(client):
        targets = ("/tried", "/private", "/returned", "/open", "/own")
        return [nginx.get(target, client).status for target in targets]

    assert statuses(PERSON) == [200, 401, 200, 200, 200]
    assert statuses(CRAWLER) == [403, 403, *[skipping_access] * 3]
    assert len(nginx.events(10)) == 10


def test_real_ip_and_a_site_set_in_a_location_stand(redis, start):
    proxied = "location /proxied { real_ip_header X-Real-IP; try_files /index.html =404; }"
    other = "location /other { set $crawlwall_site other; try_files /index.html =404; }"
    nginx = start(redis, server=proxied + other)

    assert nginx.get("/proxied", headers={"X-Real-IP": CRAWLER}).status == 403
    assert [nginx.get(target, CRAWLER).status for target in ("/other", "/")] == [200, 403]
    assert nginx.events(3)[0]["peer"] == CRAWLER


def test_a_site_with_its_own_handlers_adds_a_line_to_each(redis, start, tmp_path):
    bundle = tmp_path / "nginx-0" / "bundle"
    write_bundle(bundle, BundleOptions(cookie_key="k", redis_url=redis.url, own=set(Handler)))
    lines = dict(
        re.findall(r"own (\w+)_by_lua needs this line: (.*)", (bundle / INCLUDE).read_text())
    )
    (tmp_path / "mine.lua").write_text("return { seen = {} }")
    http = f'lua_package_path "{tmp_path}/?.lua;;";' + "".join(
        f'{name}_by_lua_block {{ {line} require("mine").seen.{name} = true }}'
        for name, line in lines.items()
    )
    seen = 'content_by_lua_block { for k in pairs(require("mine").seen) do ngx.say(k) end }'

    nginx = start(redis, http=http, server=f"location /seen {{ {seen} }}", own=set(Handler))

    assert [nginx.get(client=client).status for client in (CRAWLER, PERSON)] == [403, 200]
    assert set(nginx.get("/seen").text.split()) == {"init", "init_worker", "access", "log"}
    assert [event["action"] for event in nginx.events(3)] == ["block", "allow", "allow"]
