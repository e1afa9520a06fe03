"""Spark and nginx give a request the same group, and filter the same requests.

Each case is sent to nginx. Spark reads what nginx recorded, and nginx must then refuse the case
under the key that Spark found.
"""

import json
from pathlib import Path

import pytest

from crawlwall.decisions.edge_config import edge_config
from crawlwall.logs.formats.events import Events
from crawlwall.model.rule_set import RuleSet
from tests.edge.passes import group_of
from tests.edge.redis_server import value
from tests.rows import cleaned, column

CASES = json.loads(Path(__file__).with_name("groups.json").read_text("utf-8"))
FILTERS = {
    "path": r"(?i).*\.css",
    "target": r"/poll\?quiet=.*",
    "request": "OPTIONS /api/.* HTTP/1.1",
    "referer": "https://status.example/.*",
    "user_agent": "Probe/.*",
    "host": "static.example",
}
RULES = RuleSet(
    filters=[{"name": field, "field": field, "pattern": text} for field, text in FILTERS.items()]
)


def sent(nginx, place, case):
    """A case's characters are bytes. Each comes from an address of its own."""
    lines = [
        case.get("line", "GET /hotel/1 HTTP/1.1"),
        f"Host: {case.get('host', 'shop.example')}",
        *(line.replace("...", case.get("fill", "") * 2000) for line in case.get("headers", [])),
        f"X-Test-Peer: 198.51.100.{place}",
    ]
    return nginx.send("\r\n".join([*lines, "", ""]).encode("latin-1")).decode()


@pytest.mark.parametrize("collect", [True, False], ids=["events", "access log"])
def test_nginx_refuses_each_case_under_the_key_that_spark_found(redis, start, collect):
    cases = [case for case in CASES if collect or "host" not in case]
    redis.rebuild()
    nginx = start(redis, collect=collect, server="access_log access.log;")
    for place, case in enumerate(cases):
        sent(nginx, place, case)
    if collect:
        nginx.events(len(cases))
        lines, layout = [line.decode() for line in nginx.lines()], Events()
    else:
        logged = (nginx.folder / "access.log").read_text().splitlines()
        lines, layout = [line for line in logged if line.startswith("198.")], None
    keys = column(cleaned(lines, RULES, layout), "group_key")
    assert [key and key.partition("/")[2] for key in keys] == [case["section"] for case in cases]
    assert all(case.get("key", key) == key for case, key in zip(cases, keys, strict=True))

    # The filtered cases must get through although the groups that they would be in are decided.
    would_be = [group_of("hotel", "Probe/1"), group_of("hotel", "", "https://status.example")]
    references = {key: f"R{n}" for n, key in enumerate({*filter(None, keys), *would_be})}
    entries = {f"shop group {key}": value("throttle", reference=r) for key, r in references.items()}
    redis.rebuild(entries, filters=json.loads(edge_config(RULES, []))["filters"])
    nginx.catch_up()

    replies = [sent(nginx, place, case) for place, case in enumerate(cases)]
    shown = [reply.split()[-1] if "Reference:" in reply else None for reply in replies]
    assert shown == [references.get(key) for key in keys]
    assert nginx.status()["errors"] == 0
