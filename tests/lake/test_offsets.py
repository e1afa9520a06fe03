import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlwall.lake.offsets import Topic, describe, first_part, unread
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.ingest import Position

CASES = {
    "goes on": ("a", {0: 7}, range(5, 9), range(7, 9), None),
    "all that was read has expired": ("a", {0: 5}, range(5, 9), range(5, 9), None),
    "nothing new": ("a", {0: 9}, range(5, 9), range(9, 9), None),
    "one expired unread": ("a", {0: 4}, range(5, 9), range(5, 9), "offsets 4 to 4"),
    "all expired unread": ("a", {0: 4}, range(9, 9), range(9, 9), "5 messages"),
    "recreated and grown past": ("old", {0: 7}, range(9), range(9), "created again"),
    "recreated with fewer partitions": (None, {0: 7, 1: 0}, range(9), range(9), "created again"),
    "the tail is gone": ("a", {0: 10}, range(5, 9), range(5, 9), "lost its tail"),
    "a broker that has learnt ids": (None, {0: 7}, range(9), range(7, 9), None),
    "a new partition has expired some": ("a", {}, range(5, 9), range(5, 9), "offsets 0 to 4"),
}


@pytest.mark.parametrize(("topic_id", "read", "held", "left", "loss"), CASES.values(), ids=CASES)
def test_reading_goes_on_and_a_loss_is_told(topic_id, read, held, left, loss):
    topic = Topic("a", {0: held})

    ranges, incidents = unread(Position(topic_id=topic_id, offsets=read), topic)

    assert (ranges[0].start, ranges[0].stop) == (left.start, left.stop)
    assert [loss in i.message for i in incidents if i.is_loss] == [True] * bool(loss)
    assert unread(topic.end, topic)[1] == []


def test_what_expired_before_the_first_run_is_no_loss():
    assert unread(None, Topic("a", {0: range(5, 9)})) == ({0: range(5, 9)}, [])


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=9), st.integers(10**4, 10**6))
def test_parts_are_bounded_and_leave_no_gap(sizes, most):
    left = {n: range(7, 7 + size) for n, size in enumerate(sizes)}
    while any(left.values()):
        part = first_part(left, most)
        assert 0 < sum(map(len, part.values())) <= most + len(sizes)
        assert all(part[n].start == left[n].start for n in left)
        left = {n: range(part[n].stop, left[n].stop) for n in left}

    assert [each.start for each in left.values()] == [7 + size for size in sizes]


def test_a_missing_topic_is_named_and_not_created(kafka_settings):
    for _ in range(2):
        with pytest.raises(CrawlwallError, match=r"topic absent: .*Unknown topic"):
            describe(kafka_settings.model_copy(update={"kafka_topic": "absent"}))
