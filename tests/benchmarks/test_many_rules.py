import re

import yaml

from benchmarks.many_rules import enlarged
from crawlwall.rules.files import preset_path
from crawlwall.rules.validation import validate
from crawlwall_cli.simulator import requests
from crawlwall_cli.simulator.formats.details import request_line


def test_the_rules_are_valid_distinct_and_many_match_the_simulated_site():
    rules = validate(enlarged(yaml.safe_load(preset_path("web").read_text()), ranges=600), "many")
    added = [rule for rule in (*rules.filters, *rules.tags) if rule.name.startswith("more-")]
    assert len({(rule.field, rule.pattern) for rule in added}) == 500
    assert len({text for exemption in rules.exemptions for text in exemption.ranges}) == 600

    log = list(requests(20_000))
    seen = {
        "path": {request.target.partition("?")[0] for request in log},
        "target": {request.target for request in log},
        "request": set(map(request_line, log)),
        "referer": {request.referer for request in log},
        "user_agent": {request.user_agent for request in log},
    }
    matching = [r for r in added if any(map(re.compile(r.pattern).fullmatch, seen[r.field]))]
    assert len(matching) > 150
