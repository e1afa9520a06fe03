from collections import defaultdict
from itertools import takewhile
from random import Random

import pytest

from crawlwall.rules.files import load_preset
from crawlwall_cli.demo import visitors
from crawlwall_cli.simulator import requests
from crawlwall_cli.simulator.traffic import endless
from crawlwall_cli.simulator.visitors import KINDS


class Clock:
    now = 500.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(visitors, "time", Clock())
    return visitors.time


def at(*seconds):
    return [next(requests(1))._replace(time_ms=1000 * second) for second in seconds]


def test_requests_are_sent_when_they_are_due(clock):
    assert [clock.now for _ in visitors.on_time(at(70, 70, 71, 80))] == [500, 500, 501, 510]


def test_requests_missed_in_a_pause_are_dropped_not_rushed(clock):
    played = visitors.on_time(at(*range(70, 200, 10)))
    next(played)
    clock.sleep(95)
    assert (next(played).time_ms, clock.now) == (170_000, 600)


@pytest.mark.parametrize("seed", range(5))
def test_a_crawler_passes_a_limit_of_the_web_preset_in_the_first_minute(seed):
    rules = next(
        policy for policy in load_preset("web").policies if policy.name == "fast-crawl"
    ).rules
    limit = next(rule.above for rule in rules if rule.indicator == "direct_pages")
    traffic = endless(20, 0, KINDS.values(), Random(seed))
    direct = defaultdict(set)
    for request in takewhile(lambda request: request.time_ms < 60_000, traffic):
        if not request.referer:
            direct[request.kind, request.client].add(request.target)
    assert {kind for (kind, _), pages in direct.items() if len(pages) > limit} == {"burst"}
