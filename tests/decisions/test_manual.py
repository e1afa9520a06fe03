import pytest

from crawlwall.decisions import manual, store
from crawlwall.decisions.explain import why
from crawlwall.decisions.rows import Selection
from crawlwall.model.errors import CrawlwallError
from tests.decisions.desk import CRAWLER, HOUR, MINUTE, OTHER, crowd, finding, now
from tests.rules.samples import filter_names


def block(desk, text, duration=HOUR, site=None, reason=""):
    return manual.block(desk.ledger, text, duration, site, "ann", reason).decision


def unblock(desk, text, site=None):
    return manual.unblock(desk.ledger, text, site, "ann", "")


def test_blocking_a_blocked_client_extends_its_one_entry_and_never_shortens_it(desk):
    desk.enforce()
    [automatic] = desk.record(finding(policy="mild"))

    first = block(desk, CRAWLER, MINUTE, "shop")
    longer = block(desk, CRAWLER, 9 * HOUR, "shop")

    assert first.until == automatic.until < longer.until
    assert block(desk, CRAWLER, MINUTE, "shop").until == longer.until
    [(action, _, reference)] = desk.entries().values()
    assert (action, reference) == ("block", first.reference)
    assert [each.active for each in why(desk.ledger, CRAWLER).decisions] == [True, False]


def test_a_block_for_every_site_answers_for_findings_on_each(desk):
    desk.enforce()
    block(desk, CRAWLER)
    assert desk.record(finding()) == []
    assert unblock(desk, CRAWLER, "shop").remaining
    assert unblock(desk, CRAWLER) == (1, [])
    assert desk.record(finding()) == []


def test_an_unblock_by_reference_holds_when_another_policy_starts_enforcing(desk):
    desk.enforce("mild")
    desk.record(finding(), finding(site="blog"))
    [enforced] = desk.record(finding(policy="mild"))

    assert unblock(desk, enforced.reference) == (2, [])

    desk.enforce(site="*")
    assert list(desk.entries()) == [f"blog client {CRAWLER}"]


def test_what_is_never_refused_cannot_be_blocked_by_hand(desk):
    manual.allow(desk.ledger, OTHER, None, None, "ann", "Our office")
    causes = {
        "127.0.0.1": "private",
        "10.1.0.0/16": "private",
        "104.16.0.1": "CDN cloudflare",
        "66.249.66.1": "crawler googlebot",
        OTHER: "Our office",
        "0.0.0.0/0": "too wide",
    }
    for text, cause in causes.items():
        with pytest.raises(CrawlwallError, match=cause):
            block(desk, text)
    assert list(desk.ledger.changed_since()) == []


@pytest.mark.parametrize(
    ("network", "inside", "outside"),
    [
        ("198.51.96.0/20", ["198.51.100.9", "198.51.96.0/24"], ["198.51.112.1", "198.51.0.0/16"]),
        ("2001:db8::/48", ["2001:db8::1", "2001:db8:0:5::1"], ["2001:db8:1::1"]),
        ("2001:0:0:100::/56", ["2001:0:0:1ff::1"], ["2001::1"]),
    ],
)
def test_unblocking_a_range_lifts_all_within_it(desk, network, inside, outside):
    kept = {block(desk, text).key for text in outside}
    for text in (network, *inside):
        block(desk, text)
    assert unblock(desk, network).lifted == len(inside) + 1
    assert set(desk.stopped()) == kept


def test_lifting_in_bulk_takes_only_what_was_selected(desk):
    desk.enforce()
    earlier = now() - 10 * MINUTE
    desk.record(finding("192.0.2.1", at=earlier), at=earlier)
    desk.record(finding(), finding(OTHER, "mild"))
    block(desk, "192.0.2.2")

    def lift(**narrowing):
        before = set(desk.stopped())
        manual.lift(desk.ledger, Selection(manual=False, **narrowing), "ann", "")
        return before - set(desk.stopped())

    assert lift(rule_sets=["v1"]) == lift(sites=["blog"]) == lift(before=earlier) == set()
    assert lift(policies=["mild"]) == {OTHER}
    assert lift(since=earlier + MINUTE) == {CRAWLER}
    assert lift(rule_sets=["v2"]) == {"192.0.2.1"}


def test_allow_wins_over_a_block_until_it_is_removed(desk):
    block(desk, "203.0.113.0/24")
    manual.allow(desk.ledger, CRAWLER, HOUR, None, "ann", "A customer")

    explanation = why(desk.ledger, CRAWLER)
    assert not explanation.stopped
    assert "A customer" in explanation.decisions[0].overruled
    assert why(desk.ledger, "203.0.113.8").stopped

    manual.disallow(desk.ledger, CRAWLER, None, "ann", "")
    assert why(desk.ledger, CRAWLER).stopped
    assert desk.site.store.unpublished() == []


def test_an_exemption_for_one_site_overrules_a_block_only_there(desk):
    block(desk, CRAWLER)
    manual.allow(desk.ledger, CRAWLER, None, "www.shop.example", "ann", "")
    stopped = [why(desk.ledger, CRAWLER, site).stopped for site in ("shop", "blog", None)]
    assert stopped == [False, True, True]


def test_an_old_reference_shows_its_decision_and_what_stops_the_address_now(desk):
    old = block(desk, CRAWLER)
    unblock(desk, CRAWLER)
    new = block(desk, CRAWLER)
    explanation = why(desk.ledger, old.reference)
    assert explanation.stopped
    assert [each.reference for each in explanation.decisions] == [old.reference, new.reference]


def test_lifting_goes_on_beyond_one_step(desk, monkeypatch):
    monkeypatch.setattr(store, "_STEP", 2)
    desk.record(*crowd(5))
    assert manual.lift(desk.ledger, Selection(), "ann", "") == 5


def test_an_exemption_ends_at_its_expiry(desk):
    manual.allow(desk.ledger, CRAWLER, HOUR, None, "ann", "")
    later = now() + HOUR + MINUTE
    assert desk.record(finding()) == []
    assert desk.record(finding(at=later), at=later)


def test_allow_neither_publishes_nor_loses_edits_in_the_tables(desk):
    desk.site.add_filter("draft")
    manual.allow(desk.ledger, "2001:db8::1", None, None, "ann", "")
    assert filter_names(desk.site.current()) == []

    desk.site.publish()

    assert filter_names(desk.site.current()) == ["draft"]
    assert [entry.ranges for entry in desk.site.current().exemptions] == [("2001:db8::/64",)]
