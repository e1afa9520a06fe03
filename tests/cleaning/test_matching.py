import random
import re

import polars as pl

from crawlwall.cleaning.matching import any_match, tags
from crawlwall.model.rule_set import Match, RuleSet, Tag
from tests.rows import cleaned, column, combined

ATOMS = [
    "a",
    "b",
    "/",
    r"\.",
    "a?",
    "b+",
    "[ab]",
    "[^a/]",
    r"[\]|(]",
    "(a|b/)",
    "(?:ab)?",
    r"\(",
    r"\(?",
    r"\d{2}",
    r"\x61",
    r"\|",
    "(?=a)",
    "(?:a(?:b|/))",
    ".",
    "a{1,2}?",
]


def test_many_patterns_together_match_what_each_does_alone():
    rng = random.Random(11)

    def pattern():
        body = "".join(rng.choices(ATOMS, k=rng.randint(2, 5)))
        return rng.choice(["{}", "^{}$", ".*{}", "{}.*", "(?i){}", "{}|^b/b$"]).format(body)

    patterns = [pattern() for _ in range(120)]
    rules = [
        Tag.model_construct(name=f"t{n}", group=f"g{n % 2}", value=f"v{n}", pattern=text)
        for n, text in enumerate(patterns)
    ]
    paths = ["".join(rng.choices("aabb/.(|1A\n", k=rng.randint(0, 5))) for _ in range(3000)]
    frame = pl.DataFrame({"path": paths})
    filters = [Match.model_construct(name=rule.name, pattern=rule.pattern) for rule in rules[:40]]

    rows = frame.with_columns(any=any_match(frame, filters), tags=tags(frame, rules)).to_dicts()

    for row in rows:
        matching = [rule for rule in rules if re.fullmatch(rule.pattern, row["path"], re.DOTALL)]
        assert row["tags"] == {rule.group: rule.value for rule in reversed(matching)}, row["path"]
        assert row["any"] == any(rule in rules[:40] for rule in matching), row["path"]
    assert 0 < sum(column(rows, "any")) < len(rows)


def test_every_spelling_of_a_page_is_that_page():
    spellings = [
        "/search",
        "//search",
        "/a/../search",
        "/%73earch",
        "/./search?x=.css",
        "/search;.css",
        "/search#.css",
        "/static/..%2Fsearch",
        "/static/..;/search",
        "/../../search",
        "/a" * 300 + "/.." * 300 + "/search",
    ]
    others = {
        "/search/": "/search/",
        "/search/a/..": "/search/",
        "/..": "/",
        "/%zz+%E4%B8%AD": "/%zz+中",
    }
    rules = RuleSet(
        filters=[{"name": "assets", "pattern": r"/static/.*|.*\.css"}],
        critical_pages=[{"name": "search", "field": "target", "pattern": r"/search(\?.*)?"}],
    )

    rows = cleaned([combined(target) for target in [*spellings, *others]], rules)

    assert set(column(rows, "outcome")) == {"kept"}
    assert column(rows, "path") == ["/search"] * len(spellings) + list(others.values())
    assert column(rows, "critical") == [True] * len(spellings) + [False] * len(others)


def test_a_filter_matches_the_whole_of_the_field_it_names():
    rules = RuleSet(
        filters=[
            {"name": "line", "field": "request", "pattern": r"HEAD /a\?b HTTP/1\.1"},
            {"name": "agent", "field": "user_agent", "pattern": "probe"},
            {"name": "off", "pattern": "/a", "enabled": False},
        ]
    )
    lines = [
        combined("/a?b", method="HEAD"),
        combined(agent="probe"),
        combined(agent="probe2"),
        combined("/a?b"),
    ]

    assert column(cleaned(lines, rules), "outcome") == ["filtered"] * 2 + ["kept"] * 2
