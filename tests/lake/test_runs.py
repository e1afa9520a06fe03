from datetime import timedelta

import pytest
from sqlalchemy import create_engine, text

from crawlwall.lake.runs import open_runs
from crawlwall.model.ingest import Run
from crawlwall.model.quality import EVERY_SOURCE, Problem, QualityResult, SourceProfile
from tests.quality.test_alarms import server
from tests.rows import at
from tests.rules.deployment import deployed


@pytest.fixture
def runs(mysql_url, redis_url):
    with deployed(mysql_url, redis_url) as site, open_runs(site.settings) as runs:
        yield runs


def run(second, first=None, last=None, lines=1, **more):
    sources = [SourceProfile(source=name, format="events", lines=lines) for name in "ab" if first]
    batches = {"first_batch": first, "last_batch": last or first, "caught_up": True}
    return Run(topic="t", started_at=at(second), sources=sources, **batches | more)


def verdict(*failing):
    problems = [Problem(source=name, check="c", message="m", closes_gate=True) for name in failing]
    return QualityResult(checks=[], problems=problems)


def test_a_late_writer_cannot_set_a_run_back_or_undo_its_verdict(runs):
    early = run(0, 1)
    late = run(0, 1, 2, lines=5, id=early.id)
    runs.record(late)
    runs.judge(late, verdict("a"))

    runs.record(early)
    runs.record(late)

    assert runs.get(early.id) == late.model_copy(update={"quality": verdict("a")})


def test_a_run_that_grows_is_judged_again(runs):
    early = run(0, 1)
    runs.record(early)
    runs.judge(early, verdict())
    runs.record(run(0, 1, 2, id=early.id))

    runs.judge(early, verdict())

    assert [waiting.last_batch for waiting in runs.unjudged()] == [2]


def test_nothing_after_an_unjudged_run_counts_as_gated(runs):
    first, waiting, third, idle = run(0, 1, 2), run(60, 3), run(120, 4), run(180)
    for each in (first, waiting, third, idle):
        runs.record(each)
    for each in (first, third, idle):
        runs.judge(each, verdict())
    assert runs.gated() == (2, [], at(0))

    runs.judge(waiting, verdict(EVERY_SOURCE))

    assert runs.gated() == (4, [(3, 3, "a"), (3, 3, "b")], at(180))


def test_history_holds_only_what_came_before(runs):
    day = 86_400
    runs.record(run(-day, 1, servers=[server("retired", -day)]))
    runs.record(run(0, 2, lines=0, servers=[server("one", -9), server("two", -5)]))
    runs.record(run(100, 3, lines=100, servers=[server("one", 90)]))
    runs.record(run(900, 4, servers=[server("later", 890)]))

    history = runs.history(run(150))

    assert history.last_seen == {"one": at(100), "two": at(0)}
    assert (history.rates, history.last_received) == ([2, 0], at(90))
    assert history.since_last_run == timedelta(seconds=50)


def test_old_records_go_but_the_last_batchs_stays(runs):
    made = [run(0, 1), run(1, 2), run(2), run(9)]
    for each in made:
        runs.record(each)

    assert runs.expire(at(5)) == 2
    assert (runs.any_before(at(1)), runs.any_before(at(2))) == (False, True)
    assert [bool(runs.get(each.id)) for each in made] == [False, True, False, True]


def test_history_does_not_read_the_servers_of_every_run_that_is_kept(runs, mysql_url):
    def rows_read():
        with create_engine(mysql_url).connect() as connection:
            counters = connection.execute(text("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))
            return sum(int(count) for _, count in counters)

    day, names = 86_400, [f"web{n}" for n in range(100)]
    for n in range(1, 61):
        runs.record(run(n * day, n, servers=[server(name, n * day) for name in names]))
    runs.record(run(61 * day))
    before = rows_read()

    assert runs.history(run(62 * day)).last_received == at(60 * day)
    assert rows_read() - before < 2000
