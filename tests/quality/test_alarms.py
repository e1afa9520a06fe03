from datetime import timedelta

import pytest

from crawlwall.model.ingest import History, Incident, Run, combined
from crawlwall.model.quality import ServerProfile, SourceProfile
from crawlwall_quality import alarms, quick
from crawlwall_quality.gate import validated
from crawlwall_quality.judging import judge
from tests.rows import at

HALF_AN_HOUR = 1800


def server(name="web1", received=0, delay=1):
    """Of one request."""
    times = dict.fromkeys(("first_received", "last_received"), at(received))
    delays = {"least_delay": delay, "delay_sum": delay, "delay_squares": delay**2}
    return ServerProfile(server=name, requests=1, **times, **delays)


def delayed(delay, seconds=300):
    """A request a second up to now. The delay is a function of how long ago it arrived."""
    return {"servers": combined(server(received=-ago, delay=delay(ago)) for ago in range(seconds))}


def volume(messages, usual=10.0, runs=6):
    sources = [SourceProfile(source="a", format="events", lines=messages)]
    return {"sources": sources, "rates": [usual] * (runs - 1) + [9999]}


def quiet(seconds):
    return {"servers": [], "last_received": at(-seconds)}


CASES = {
    "all is well": ({}, None),
    "quiet for just the limit": (quiet(HALF_AN_HOUR), None),
    "quiet for longer": (quiet(HALF_AN_HOUR + 1), "fresh"),
    "a run cut short": ({**quiet(9999), "last_seen": {"b": at(-9999)}, "caught_up": False}, None),
    "silent for just the limit": ({"last_seen": {"web2": at(-HALF_AN_HOUR)}}, None),
    "silent for longer": ({"last_seen": {"web2": at(-HALF_AN_HOUR - 1)}}, "no_silent_servers"),
    "back after a silence": ({"last_seen": {"web1": at(-9999)}}, None),
    "a tenth of the volume": (volume(300), None),
    "less": (volume(299), "no_drop_in_volume"),
    "ten times the volume": (volume(30_000), None),
    "more": (volume(30_001), "no_surge_in_volume"),
    "too few runs to know": (volume(0, runs=5), None),
    "a small site's lull": (volume(0, usual=3), None),
    "a small site's visitor": (volume(5000, usual=0), None),
    "two minutes ahead": (delayed(lambda _: -120), None),
    "further ahead": (delayed(lambda _: -121), "no_clock_ahead"),
    "one line from next year": (delayed(lambda ago: 1 if ago else -3e7), "no_clock_ahead"),
    "two minutes behind": (delayed(lambda _: 120), None),
    "two hours behind": (delayed(lambda ago: 7200 + ago % 5), "no_clock_behind"),
    "a backlog in one burst": (delayed(lambda _: 7200, seconds=20), None),
    "a backlog that drains slowly": (delayed(lambda ago: 7200 + ago / 4), None),
    "a backlog that has drained": (delayed(lambda ago: max(ago - 200, 0) * 70), None),
    "a loss": ({"incidents": [Incident(message="")]}, "no_messages_lost"),
    "a new partition": ({"incidents": [Incident(message="", is_loss=False)]}, None),
}


@pytest.mark.parametrize(("given", "alarm"), CASES.values(), ids=CASES)
def test_a_run_raises_only_its_alarm_and_the_gate_stays_open(given, alarm):
    usual = {"servers": [server()], "caught_up": True, "last_received": at(-300)}
    run = Run(topic="t", started_at=at(0), **usual | given)
    history = History(since_last_run=timedelta(minutes=5), **usual | given)
    silence = timedelta(seconds=HALF_AN_HOUR)
    kinds = alarms.of_run(run, history, silence), alarms.of_servers(run, history, silence)

    result = validated(*kinds)

    assert [problem.check for problem in result.problems] == [alarm] * bool(alarm)
    assert result.passed
    assert judge(quick.evaluate, *kinds).problems == result.problems
