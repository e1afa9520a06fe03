import json

import pytest

from crawlwall.lake.lake import Lake
from crawlwall.lake.runs import Runs
from crawlwall.lake.tables import QUARANTINE, REQUESTS
from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.files import Draft
from crawlwall_jobs.ingest import backlog, drain, validate
from tests.lake.deployment import Topic
from tests.rows import CLIENT, event
from tests.rules.samples import rules_of

REJECT = '{"crawlwall":1,'


class Killed(BaseException):
    pass


def lines(*names):
    """Without ids, so that nothing but the offsets keeps them from being stored twice."""
    return [event(f"/{name}", id=None) for name in names]


def kill_at(patch, owner, method, when):
    real = getattr(owner, method)

    def dying(self, first, *others):
        if when(first):
            raise Killed
        return real(self, first, *others)

    patch.setattr(owner, method, dying)


def test_a_kill_between_any_two_commits_changes_no_count_and_loses_no_profile(site):
    site.topic.send(*lines("a"), REJECT, *lines("b"), REJECT)
    points = [
        (Lake, "publish", lambda table: table is REQUESTS),
        (Lake, "publish", lambda table: table is QUARANTINE),
        (Runs, "record", lambda run: True),
    ]
    seen = []
    for point in points:
        with pytest.MonkeyPatch.context() as patch:
            kill_at(patch, *point)
            with pytest.raises(Killed):
                site.ingest(lake_batch_messages=2)
        counts = [site.lake.read(table).count() for table in (REQUESTS, QUARANTINE)]
        seen.append((*counts, site.runs.last_batch()))

    site.ingest(lake_batch_messages=2)

    assert seen == [(0, 0, 0), (1, 0, 0), (1, 1, 0)]
    assert site.column(REQUESTS, "target") == ["/a", "/b"]
    assert site.column(QUARANTINE, "offset") == [1, 3]
    recorded = [(r.last_batch, r.messages, r.caught_up) for r in site.runs.named("a run")]
    assert recorded == [(1, 2, False), (2, 2, True)]


def test_of_two_overlapping_runs_only_one_stores_a_batch(site, monkeypatch):
    site.topic.send(*lines("a"), REJECT)
    site.topic.send(*lines("b", "c"), partition=1)
    real, rivals = drain.stage, []

    def overtaken(*arguments):
        staged = real(*arguments)
        monkeypatch.undo()
        rivals.append(site.ingest(lake_batch_messages=2))
        return staged

    monkeypatch.setattr(drain, "stage", overtaken)
    loser = site.ingest()

    assert (loser.messages, loser.caught_up) == (0, False)
    assert [(r.first_batch, r.last_batch, r.messages) for r in rivals] == [(1, 2, 4)]
    assert site.runs.get(rivals[0].id) == rivals[0]
    assert site.column(REQUESTS, "target") == ["/a", "/b", "/c"]
    assert site.column(QUARANTINE, "offset") == [1]


def test_what_happens_to_the_topic_is_reported_and_reading_goes_on(site, monkeypatch):
    site.ingest()
    site.topic.send(*lines("expired", "expiring", "a"))
    site.topic.expire_before(1)
    site.topic.grow(3)
    site.topic.send(*lines("b"), partition=2, aborted=False)
    real = drain.stage
    with monkeypatch.context() as patch:
        patch.setattr(drain, "stage", lambda *given: site.topic.expire_before(2) or real(*given))
        changed = site.ingest()
    site.topic.recreate(3)
    site.topic.send(*lines("c", "d", "e", "f"))
    site.topic.send(*lines("g", "h", "i"), partition=2)
    recreated = site.ingest()

    assert [incident.message for incident in changed.incidents] == [
        "Partition 0: 1 message at offsets 0 to 0 left Kafka unread.",
        "Partition 2 is new, and is read from its start.",
        "Up to 2 messages left Kafka while they were being read.",
    ]
    assert "created again" in recreated.incidents[0].message
    assert site.column(REQUESTS, "target") == [f"/{name}" for name in "abcdefghi"]
    assert backlog(site.settings) is None
    alarms = [[p.check for p in run.quality.problems] for run in validate(site.settings)]
    assert ["no_messages_lost" in checks for checks in alarms] == [False, True, True, False]


RULES = """name: shop
filters: [{name: css, pattern: '.*css'}]
tags:
  - {name: query, group: step, value: query, pattern: '/query.*'}
  - {name: book, group: step, value: booking, pattern: '/book.*'}
"""


def test_tagged_requests_reach_their_topics_masked_even_after_a_route_failed(site):
    site.store.take(Draft(rules_of(RULES), 1))
    queries, steps = Topic(site.settings), Topic(site.settings)
    resent = event("/query?n=13800138000")
    site.topic.send(resent, resent, event("/book"), event("/query.css"), event("/other"))

    with pytest.raises(CrawlwallError, match="stored, but could not be routed"):
        site.ingest(lake_routes={"step": ".."})
    assert (site.lake.read(REQUESTS).count(), backlog(site.settings)) == (4, 0)
    for _ in range(2):
        site.ingest(lake_routes={"step=query": queries.name, "step": steps.name})

    (query,) = queries.received()
    assert query.key() == CLIENT.encode()
    assert json.loads(query.value())["target"].startswith("/query?n=~")
    assert sorted(json.loads(m.value())["path"] for m in steps.received()) == ["/book", "/query"]
