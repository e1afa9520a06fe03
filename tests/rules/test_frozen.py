import json

import pytest
from pydantic import TypeAdapter, ValidationError

from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.frozen import Frozen, freeze, thaw
from tests.rules.samples import EVERYTHING, rules_of


def test_thawed_rules_equal_the_frozen_ones_in_value_and_type():
    rules = rules_of(EVERYTHING)
    thawed = thaw(freeze(rules))
    assert (thawed, thawed.digest) == (rules, rules.digest)
    assert repr(thawed.policies + thawed.tags) == repr(rules.policies + rules.tags)


def test_defaults_are_spelt_out():
    frozen = json.loads(freeze(rules_of("filters: [{name: a, pattern: /a}]")))
    assert frozen.keys() == RuleSet.model_fields.keys()
    assert frozen["filters"][0]["field"] == "path"


def test_rules_that_validation_now_refuses_still_thaw():
    frozen = freeze(rules_of(EVERYTHING)).replace("/search", "/(a|b)*")
    with pytest.raises(ValidationError):
        RuleSet.model_validate_json(frozen)
    assert thaw(frozen).critical_pages[0].pattern == "/(a|b)*"
    carrier = TypeAdapter(Frozen)
    assert carrier.validate_json(carrier.dump_json(thaw(frozen))) == thaw(frozen)


def test_a_field_from_a_newer_crawlwall_is_not_dropped_silently():
    with pytest.raises(LookupError):
        thaw('{"moats": []}')
