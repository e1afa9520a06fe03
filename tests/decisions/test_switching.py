import pytest

from crawlwall.decisions import manual, switching
from crawlwall.model.errors import UsageError
from tests.decisions.desk import CRAWLER, HOUR, OTHER, RULES, finding, now


def enforcing(desk):
    table = switching.mode_table(desk.ledger)
    return {(s, p) for s, modes in table.items() for p, mode in modes.items() if mode == "enforce"}


def test_enforcing_takes_over_what_the_preview_showed_and_observing_frees_it_at_once(desk):
    desk.record(finding(), finding(OTHER, "mild"), finding(site="blog"))
    manual.block(desk.ledger, "192.0.2.1", HOUR, "shop", "ann", "")
    selection = switching.to_enforce(desk.ledger, "WWW.shop.example", ["fast"])

    preview = switching.preview(desk.ledger, selection)
    assert (preview.counts, [each.key for each in preview.examples]) == ({"shop": 1}, [CRAWLER])
    assert desk.stopped() == {"192.0.2.1": "block"}

    assert switching.start_enforcing(desk.ledger, selection, "ann") == 1
    assert set(desk.entries()) == {f"shop client {CRAWLER}", "shop client 192.0.2.1"}

    assert switching.observe(desk.ledger, None, [], "ann") == 1
    assert (desk.stopped(), enforcing(desk)) == ({"192.0.2.1": "block"}, set())


def test_what_a_rule_observed_before_it_was_corrected_is_not_enforced(desk):
    desk.record(finding("192.0.2.1", "mild"))
    filtered = RULES + "filters: [{name: pings, pattern: /ping}]"
    desk.publish(filtered)
    desk.record(finding(), finding(OTHER, "mild"))
    desk.publish(filtered.replace("above: 9", "above: 90", 1))
    manual.allow(desk.ledger, "192.0.2.2", None, None, "ann", "")

    preview = switching.preview(desk.ledger, switching.to_enforce(desk.ledger))

    assert [each.key for each in preview.examples] == [OTHER]
    assert (desk.enforce(), desk.stopped()) == (1, {OTHER: "throttle"})
    assert [each.state for each in desk.record(finding(start=now()))] == ["enforced"]


def test_a_key_never_has_two_enforced_decisions(desk):
    desk.enforce("mild")
    desk.record(finding())
    desk.record(finding(policy="mild"))
    assert desk.enforce("fast") == 0
    switching.observe(desk.ledger, "shop", [], "ann")
    assert desk.enforce() == 1
    assert desk.stopped() == {CRAWLER: "block"}


def test_a_site_that_appears_later_observes(desk):
    desk.ledger.record([], desk.rules, origin="live", clients={"blog": 1})
    desk.enforce(site=None)
    made = desk.record(*(finding(site=site) for site in ("shop", "blog", "later")))
    assert [each.state for each in made] == ["enforced", "enforced", "observed"]


def test_one_site_can_observe_while_every_other_enforces(desk):
    desk.enforce("fast", site="*")
    switching.observe(desk.ledger, "shop", [], "ann")
    assert enforcing(desk) == {("*", "fast")}


def test_an_edited_policy_keeps_its_mode_but_a_new_renamed_or_returning_one_observes(desk):
    desk.enforce()
    desk.publish(RULES.replace("name: fast", "name: quick").replace("2h", "3h"))
    assert {policy for _, policy in enforcing(desk)} == {"mild", "slow", "swarm"}
    desk.site.roll_back()
    assert {policy for _, policy in enforcing(desk)} == {"mild", "slow", "swarm"}


def test_a_misspelt_site_or_policy_is_an_error_and_not_a_switch_of_nothing(desk):
    with pytest.raises(UsageError, match="the sites are: shop"):
        switching.observe(desk.ledger, "shpo", [], "ann")
    with pytest.raises(UsageError, match="there are: fast, mild"):
        desk.enforce("fats")
