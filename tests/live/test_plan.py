from datetime import timedelta

import pytest

from crawlwall_jobs.live.plan import EPOCH, first_start
from tests.live.test_job import policy


@pytest.mark.parametrize(("since", "start"), [(590, 480), (590.001, 510), (620, 510)])
def test_reading_begins_with_the_first_window_that_has_not_ended(since, start):
    policies = [policy(window="110s", slide="30s"), policy(window="20s", slide="10s")]
    assert first_start(policies, EPOCH + timedelta(seconds=since)).timestamp() == start
