import random

import pytest

from crawlwall.logs.formats.events import Events
from crawlwall.model.errors import UsageError
from crawlwall.rules.trial import tried
from tests.rows import START, cleaned, event
from tests.rules.samples import rules_of

RULES = r"""
sites: [{name: shop, hosts: [www.shop.example]}]
filters:
  - {name: styles, pattern: '(?i).*\.css'}
  - {name: probe, field: user_agent, pattern: 'probe/\d+'}
  - {name: "off", pattern: '/a.*', enabled: false}
critical_pages:
  - {name: sign-in, field: request, pattern: 'POST /a[/? ].*'}
  - {name: search, field: target, pattern: '/\w*\?q=.*'}
traps: [{name: hidden, pattern: '/a/.'}, {name: host, field: host, pattern: 'trap\..*'}]
tags:
  - {name: first, group: kind, value: deep, pattern: '/.*/'}
  - {name: second, group: kind, value: any, pattern: '/\w.*'}
  - {name: dates, group: way, value: return, field: referer, pattern: '(\d)-\d', occurrences: 2}
exemptions:
  - {name: feed, reason: r, path: '/b.*', sites: [shop]}
  - {name: over, reason: r, path: '/a.*', expires: 2020-01-01T00:00:00Z}
"""
PIECES = [
    *("/", "/", "/", "a", "a", "b", ".", "..", ".css", ".CSS", ";x", "?q=", "+", "%", "%zz"),
    *("%2f", "%2E", "%61", "%3F", "%3b", "%0A", "%C3%A9", "%F0%9F%98%80", "%FF", "%25"),
]


def test_a_tried_url_fares_as_it_does_in_spark():
    rules, pick = rules_of(RULES), random.Random(1)
    asked = [
        {
            "host": pick.choice(["www.shop.example", "trap.example", "other.example"]),
            "target": "/" + "".join(pick.choices(PIECES, k=pick.randrange(7))),
            "method": pick.choice(["GET", "POST"]),
            "referer": pick.choice(["", "/1-2", "/1-2/3-4"]),
            "user_agent": pick.choice(["Firefox"] * 9 + ["probe/1"]),
        }
        for _ in range(3000)
    ]
    lines = [event(**each, site=each["host"], protocol="HTTP/1.1") for each in asked]
    seen = set()
    for each, row in zip(asked, cleaned(lines, rules, Events()), strict=True):
        url = f"https://{each.pop('host')}{each.pop('target')}"
        trial = tried(rules, url, "*", START, **each)
        found = (trial.filters, trial.critical_pages, trial.traps, trial.exemptions)
        flags = (row["outcome"] == "filtered", row["critical"], row["trap"], bool(row["shield"]))
        tags = {group: tag.value for group, tag in trial.tags.items()}
        assert (trial.site, trial.path, tags) == (row["site"], row["path"], row["tags"]), url
        assert tuple(map(bool, found)) == flags, url
        seen.update(*found, (tag.name for tag in trial.tags.values()))
    assert len(seen) == 10, "each entry that can match has matched"


def test_a_bare_path_is_tried_on_the_chosen_site():
    assert tried(rules_of(RULES), "/b", "shop", START).exemptions == ["feed"]
    assert tried(rules_of(RULES), "/b", "other.example", START).exemptions == []


def test_a_very_long_url_is_refused():
    with pytest.raises(UsageError, match="at most 4,000"):
        tried(rules_of(RULES), "/" * 5000, "shop", START)
