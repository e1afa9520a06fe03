from datetime import timedelta
from xml.etree import ElementTree

import pytest

from crawlwall.model.summary import Bucket
from crawlwall.reports.chart import MOST_BARS, draw, timeline
from tests.reports.examples import START, buckets

DAY = 86_400


def bucket(second, requests, stopped=0):
    return Bucket(start=START + timedelta(seconds=second), requests=requests, stopped=stopped)


def drawn(items, seconds):
    return ElementTree.fromstring(str(draw(timeline(list(items), seconds), 1000, 260)))


def test_a_gap_keeps_its_width():
    line = timeline([bucket(0, 5), bucket(180, 7)], 60)

    assert [bar.requests for bar in line.bars] == [5, 0, 0, 7]


def test_far_apart_buckets_are_merged_and_lose_no_request():
    line = timeline([bucket(0, 5, 1), bucket(1, 2, 2), bucket(13 * 365 * DAY, 7)], 1)

    assert len(line.bars) <= MOST_BARS
    assert [(bar.requests, bar.stopped) for bar in line.bars if bar.requests] == [(7, 3), (7, 0)]


def test_the_stopped_share_is_that_share_of_the_bar():
    svg = drawn([bucket(0, 40, 10)], 1)

    heights = [float(rect.get("height")) for rect in svg.findall(".//g[@class='bar']/rect")]
    stopped, allowed = filter(None, heights)
    assert allowed == pytest.approx(3 * stopped)
    assert "40 requests, 10 (25%) would have been stopped" in svg.findtext(".//title")


def test_what_was_not_judged_is_a_part_of_its_own():
    svg = drawn([bucket(0, 40, 10).model_copy(update={"unjudged": 25})], 1)

    heights = [float(rect.get("height")) for rect in svg.findall(".//g[@class='bar']/rect")]
    stopped, allowed, unjudged = filter(None, heights)
    assert (stopped, unjudged) == pytest.approx((2 * allowed, 5 * allowed))


@pytest.mark.parametrize(
    ("count", "seconds", "first_labels"),
    [
        (1, 1, ["06:00:00"]),
        (40, 1, ["06:00:00", "06:00:05"]),
        (144, 600, ["06:00", "09:00"]),
        (150, 3600, ["5 Mar", "6 Mar"]),
        (158, 30 * DAY, ["Mar 2025", "Aug 2026"]),
    ],
)
def test_time_labels_suit_the_span(count, seconds, first_labels):
    axis = drawn(buckets(count, seconds), seconds).find(".//g[@class='axis x']")

    labels = [text.text for text in axis.iter("text")]
    assert labels[:2] == first_labels
    assert len(labels) <= 10
