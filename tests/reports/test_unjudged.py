import pytest

from crawlwall.reports.unjudged import unjudged
from tests.reports.examples import summary


def of(**shielded):
    return unjudged(summary(kept=400, filtered=600, quarantined=500, shielded=shielded))


def test_clients_spared_on_purpose_are_not_unjudged():
    assert of(search_engine=500, exempt=400, cdn=0) is None


def test_five_percent_of_kept_and_filtered_requests_is_noticeable():
    assert of(cdn=20, private=10, proxy=10, name=10).noticeable
    assert not of(cdn=49, exempt=500).noticeable


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        ("cdn", "--trusted-proxy cloudflare"),
        ("private", "--trusted-proxy private"),
        ("proxy", "have it send X-Forwarded-For"),
        ("name", "HostnameLookups Off"),
    ],
)
def test_the_fix_is_for_the_largest_cause(cause, advice):
    found = of(**dict.fromkeys(["cdn", "private", "proxy", "name"], 100) | {cause: 200})

    assert found.headline == "50% of requests could not be judged"
    assert advice in found.fix
