import pytest

from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.notices import VERSION_KEY
from crawlwall.rules.refresh import refresh


def test_a_refresh_publishes_only_when_asked_and_always_announces(site):
    site.add_filter("first")
    assert refresh(site.store, site.notices).stamp == "v1"
    assert (site.redis.get(VERSION_KEY), site.flag) == ("1", None)
    site.raise_flag()
    assert (refresh(site.store, site.notices).stamp, site.flag) == ("v2", "false")
    site.add_filter("second")
    assert refresh(site.store, site.notices, requested_by="ann").author == "ann"
    assert site.redis.get(VERSION_KEY) == "3"


def test_a_refresh_fails_on_edits_that_a_job_refused_before_it(site):
    site.add_filter("broken", "/(")
    site.raise_flag()
    site.feed().poll()
    with pytest.raises(CrawlwallError, match=r"(?s)v1 stays in force.*filters 'broken'"):
        refresh(site.store, site.notices)
