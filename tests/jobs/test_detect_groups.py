from datetime import timedelta

import pytest

from crawlwall.decisions import explain, groups
from crawlwall_jobs.detect.groups import Tended, tend
from tests.decisions.desk import HOUR, MINUTE, WITH_GROUPS, desk_at, now, swarm
from tests.rows import asset, request, requests_frame


@pytest.fixture
def desk(mysql_url, redis_url):
    with desk_at(mysql_url, redis_url) as desk:
        desk.publish(WITH_GROUPS)
        desk.enforce()
        yield desk


def test_without_a_group_no_request_is_read(desk):
    assert tend(None, None, desk.ledger) == Tended()


def test_only_a_group_that_mostly_passes_and_loads_assets_is_released(spark, desk):
    decided = now() - 10 * MINUTE
    # For each group, how many clients do what after the challenge.
    conduct = {
        "1-1/people": {"pass load": 11, "pass": 4, "": 6},
        "2-1/solvers": {"pass": 40, "pass load": 3},
        "3-1/half": {"pass load": 11, "load": 11},
        "4-1/few": {"pass load": 19},
        "5-1/script": {"pass refused": 30},
    }
    desk.record(*(swarm(key, at=decided) for key in conduct), at=decided)
    rows, loaders = [], set()
    for number, (key, kinds) in enumerate(conduct.items()):
        for place, steps in enumerate(s for s, count in kinds.items() for _ in range(count)):
            client = {"client_key": f"198.18.{number}.{place}", "user_agent": f"agent {number}"}
            first, then = (decided + timedelta(seconds=n) for n in (60, 61))
            done = {
                "pass": request(time=then, action="passed", group_key="0-0/", **client),
                "load": asset(time=then, action="allow", **client),
                "refused": asset(time=then, action="challenge", **client),
            }
            rows += [request(time=first, action="challenge", group_key=key, **client)]
            rows += [done[step] for step in steps.split()]
            loaders |= {client["client_key"]} if "load" in steps else set()
    rows += [
        asset(time=now() - 23 * HOUR, client_key="203.0.113.1", user_agent="agent 1"),
        asset(time=now() - 25 * HOUR, client_key="203.0.113.2", user_agent="agent 1"),
        asset(time=now(), client_key="203.0.113.3", user_agent="another"),
        asset(time=now(), client_key="203.0.113.4", user_agent="agent 1", site="blog"),
    ]

    tended = tend(spark, requests_frame(spark, rows), desk.ledger)

    assert [each.key for each in tended.released] == ["1-1/people"]
    assert desk.stopped() == {
        **dict.fromkeys({*loaders, "203.0.113.1"}, "spare"),
        **dict.fromkeys(list(conduct)[1:], "challenge"),
    }
    entry = explain.audit_trail(desk.ledger, 1)[0]
    assert (entry.author, entry.verb) == ("scheduled", "release")
    assert entry.what.startswith("the group 1-1/people on shop")
    assert entry.why == "of 21 clients challenged, 15 passed, and 11 of those loaded assets"
    later = now() + groups.REST / 2
    assert desk.record(swarm("1-1/people", at=later), at=later) == []
