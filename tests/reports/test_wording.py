from datetime import datetime

import pytest

from crawlwall.reports.wording import listed, percent, period, step


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (0, "0%"),
        (1, "<0.1%"),
        (2540, "2.5%"),
        (9990, "10%"),
        (20_400, "20%"),
        (99_600, "99.6%"),
        (99_999, ">99.9%"),
        (100_000, "100%"),
    ],
)
def test_a_share_is_none_or_all_only_when_it_is(part, expected):
    assert percent(part, 100_000) == expected


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("2025-03-04T00:00:00Z", "2025-03-04 00:00:00 UTC"),
        ("2025-03-04T01:00:00Z", "2025-03-04 00:00:00 to 01:00:00 UTC"),
        ("2025-03-04T23:00:00-02:00", "2025-03-04 00:00:00 to 2025-03-05 01:00:00 UTC"),
    ],
)
def test_a_period_is_in_utc_and_names_a_day_once(last, expected):
    first = datetime.fromisoformat("2025-03-04T08:00:00+08:00")

    assert period(first, datetime.fromisoformat(last)) == expected


def test_a_step_uses_the_largest_whole_unit():
    assert [step(s) for s in (1, 90, 3600, 604_800)] == ["second", "90 seconds", "hour", "7 days"]


def test_a_long_list_ends_with_a_count():
    lists = [listed(list("abcde"[:n])) for n in (0, 1, 3, 5)]

    assert lists == ["", "a", "a, b and c", "a, b, c and 2 more"]
