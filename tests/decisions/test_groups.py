"""Decisions on groups, and the clients that they spare."""

import zlib
from datetime import timedelta

import pytest

from crawlwall.decisions import entries, explain, export, groups, manual, sparing, switching
from crawlwall.decisions.breaker import trips
from crawlwall.decisions.sync import prune
from crawlwall.decisions.tables import spared
from crawlwall.model.errors import UsageError
from crawlwall.model.findings import Evidence, Sample
from tests.decisions.desk import (
    CRAWLER,
    GROUP,
    HOUR,
    MINUTE,
    OTHER,
    WITH_GROUPS,
    finding,
    now,
    swarm,
)

PEOPLE = [f"198.18.{n // 250}.{n % 250}" for n in range(300)]


@pytest.fixture(autouse=True)
def with_a_group_policy(desk):
    desk.publish(WITH_GROUPS)


def surging(key, **more):
    hit = Evidence(indicator="surge", value=9, comparison="above", limit=5, weight=1)
    return swarm(key, **more).model_copy(update={"evidence": (hit,)})


def spared_in_redis(desk):
    return {entry.split()[2] for entry in desk.entries() if entry.split()[1] == "spared"}


def test_nginx_learns_who_is_spared_before_the_decision_and_again_after_a_flush(desk, monkeypatch):
    monkeypatch.setattr(entries, "PAGE", 4)
    desk.enforce()
    desk.sync.step()
    found = swarm(spared=[*PEOPLE[:9], "2001:db8::/64", "crawl.example"])

    (made,) = desk.record(found)

    assert [entry.split()[1] for _, entry, _ in desk.changes()] == ["spared"] * 10 + ["group"]
    assert desk.entries()[f"shop group {GROUP}"][::2] == ["challenge", made.reference]
    assert spared_in_redis(desk) == {*PEOPLE[:9], "2001:db8::/64"}

    before, trail = desk.entries(), explain.audit_trail(desk.ledger, 9, routine=True)
    assert desk.record(found) == []
    assert explain.audit_trail(desk.ledger, 9, routine=True) == trail
    desk.redis.flushdb()
    desk.sync.step()
    assert desk.entries() == before

    assert desk.record(swarm(spared=[OTHER])) == []
    assert OTHER in spared_in_redis(desk)


def test_sparing_is_bounded_renewed_and_over_a_day_after_the_last_sighting(desk, monkeypatch):
    monkeypatch.setattr(sparing, "MOST_SPARED", 2)
    at = now()

    def spare(**hours_ago):
        seen = {("shop", PEOPLE[int(n[1:])]): at - HOUR * ago for n, ago in hours_ago.items()}
        return sparing.spare(desk.ledger, seen, "scheduled")

    assert spare(p0=25) == 0
    assert spare(p1=9, p2=5, p3=3) == 2
    assert spared_in_redis(desk) == set(PEOPLE[2:4])
    assert [spare(p2=4.5, p4=0), spare(p2=1)] == [0, 1]
    ends = desk.redis.pexpiretime(f"crawlwall:1:d:shop spared {PEOPLE[2]}")
    assert ends == round((at + 23 * HOUR).timestamp() * 1000)

    def periods_after_pruning(days):
        prune(desk.ledger, at + timedelta(days=days))
        with desk.ledger.reading() as connection:
            return len(connection.execute(spared.select()).all())

    assert [periods_after_pruning(89), periods_after_pruning(92)] == [2, 0]


def test_why_words_the_group_and_says_what_an_address_cannot_tell(desk):
    desk.enforce()
    key = f"9A3C01F2-{zlib.crc32(b'2 https://find.example'):X}/hotel"
    sample = Sample(time=now(), user_agent="Chrome/140", referer="https://find.example/a?q=b")
    (made,) = desk.record(swarm(key, samples=[sample], spared=[OTHER]))

    for subject in (made.reference, key):
        answer = explain.why(desk.ledger, subject)
        assert (answer.address, answer.stopped) == (key, True)
        assert [each.group for each in answer.decisions] == [
            'requests for pages under /hotel/ with the user agent "Chrome/140", '
            "referred by https://find.example, over HTTP/2"
        ]
    stranger, person = (explain.why(desk.ledger, address) for address in (CRAWLER, OTHER))
    assert (stranger.groups, stranger.protections) == (1, [])
    assert person.groups == 0
    assert person.protections[0].startswith("spared from decisions on groups on shop until")


def test_a_lifted_group_rests_and_is_then_judged_afresh(desk):
    desk.enforce()
    desk.record(swarm())

    assert manual.unblock(desk.ledger, GROUP, None, "ann", "a newsletter") == (1, [])

    assert desk.stopped() == {}
    assert explain.why(desk.ledger, GROUP).decisions[0].lifted_by.why == "a newsletter"
    resting, rested = now() + groups.REST - MINUTE, now() + groups.REST + MINUTE
    assert desk.record(swarm(at=resting), at=resting) == []
    assert [each.repeats for each in desk.record(swarm(at=rested), at=rested)] == [0]


def test_a_group_is_no_address(desk):
    desk.record(swarm("9-1/"), finding("9.1.2.3"))
    assert desk.record(swarm("9.1.2.4"), finding(GROUP), swarm("1-1/a b")) == []
    assert desk.enforce() == 2

    assert list(export.as_cidr(export.enforced_ranges(desk.ledger))) == ["9.1.2.3/32\n"]
    assert export.groups_left_out(desk.ledger) == 1
    assert manual.unblock(desk.ledger, "9.0.0.0/8", None, "ann", "").lifted == 1
    desk.sync.step()
    assert desk.stopped() == {"9-1/": "challenge"}
    for act in (manual.block, manual.allow):
        with pytest.raises(UsageError, match="is a group"):
            act(desk.ledger, GROUP, HOUR, None, "ann", "")


def test_the_breaker_lets_swarms_through_and_holds_groups_of_people(desk):
    desk.enforce()
    swarms = [surging(f"{n:X}-1/", clients=900, spared=PEOPLE[n : n + 1]) for n in range(30)]
    assert {each.state for each in desk.record(*swarms, clients=28_000)} == {"enforced"}

    people = [surging(f"{n:X}-2/", clients=120, spared=PEOPLE[n::3]) for n in range(3)]
    assert {each.state for each in desk.record(*people, clients=2000)} == {"held"}

    assert trips(desk.ledger) == [("shop", 3)]
    assert switching.release(desk.ledger, switching.held_on(desk.ledger), "ann") == 3

    by_volume = swarm(clients=900)
    assert [each.state for each in desk.record(by_volume, clients=2000)] == ["held"]
