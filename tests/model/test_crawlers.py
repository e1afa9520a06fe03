import pytest

from crawlwall.model.crawler_list import Category, by_name
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.files import load_preset, preset_names, to_yaml
from crawlwall.rules.frozen import freeze, thaw
from crawlwall.rules.validation import InvalidRulesError
from tests.rules.samples import rules_of


def actions(rules):
    return {policy.name: policy.action for policy in rules.policies}


def test_every_name_can_stand_in_a_rule_and_every_tag_of_the_list_has_a_category():
    names = [crawler.name for crawler in by_name().values()]

    rules = RuleSet(crawlers=dict.fromkeys(names, "welcome"))

    assert [rule.name for rule in rules_of(to_yaml(rules)).crawlers] == names
    assert {crawler.category for crawler in by_name().values()} == set(Category) - {Category.OTHER}


def test_no_preset_stops_anyone_for_a_name():
    assert {load_preset(name).crawlers for name in preset_names()} == {()}


def test_one_line_brings_the_policies_that_it_needs():
    rules = rules_of("crawlers: {AI: block, seo: throttle, monitor: welcome, gptbot: judge}")

    assert actions(rules) == {"crawlers-throttle": "throttle", "crawlers-block": "block"}
    assert (
        "crawlers:\n  ai: block\n  seo: throttle\n  monitor: welcome\n  GPTBot: judge\n"
        in to_yaml(rules)
    )
    assert rules_of(to_yaml(rules)) == thaw(freeze(rules)) == rules


def test_a_policy_goes_with_its_last_crawler_unless_it_was_tuned():
    text = to_yaml(rules_of("crawlers: {ai: block}"))
    tuned = text.replace("duration: 4h", "duration: 2d")

    assert actions(rules_of(text.replace("ai: block", "ai: judge"))) == {}
    assert [policy.duration.days for policy in rules_of(tuned).policies] == [2]
    assert len(rules_of(tuned.replace("ai: block", "ai: judge")).policies) == 1
    assert list(actions(rules_of(text.replace("crawlers-block", "mine")))) == ["mine"]


def test_a_disabled_entry_keeps_its_note_and_stops_nobody():
    rules = rules_of("crawlers: [{name: ai, treatment: block, enabled: false, note: Not yet}]")

    assert rules.policies == ()
    assert rules_of(to_yaml(rules)) == rules


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("GTPBot: block", "crawlers 'GTPBot': name: .* did you mean GPTBot"),
        ("zzzzzzzz: block", ".* use search, ai, seo"),
        ("ai: ban", "crawlers 'ai': treatment: must be 'welcome', 'judge'"),
        ("ai:", "crawlers 'ai': treatment: is missing"),
        ("SEO: block", ".*more than one is named 'seo'"),
        ("Googlebot: block", ".*never stopped.*`impostor: block`"),
        ("impostor: welcome", ".*impostors cannot be welcome"),
    ],
)
def test_a_wrong_entry_is_refused_with_its_line(line, cause):
    with pytest.raises(InvalidRulesError, match=f"^rules.yaml, line 3: {cause}"):
        rules_of(f"crawlers:\n  seo: throttle\n  {line}")


def test_a_file_cannot_pass_its_own_ranges_off_as_a_search_engines():
    with pytest.raises(InvalidRulesError, match="line 1: crawler_ranges: only the refresh"):
        rules_of("crawler_ranges: [{name: googlebot, ranges: [0.0.0.0/0]}]")
