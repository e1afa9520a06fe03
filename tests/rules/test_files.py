import hashlib
import random
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.rule_set import Exemption, RuleSet
from crawlwall.rules import files
from crawlwall.rules.files import Draft, load_file, load_preset, parse_draft, preset_names, to_yaml
from tests.rules.samples import EVERYTHING, rules_of


def refusal(content):
    with pytest.raises(CrawlwallError) as caught:
        parse_draft(content if isinstance(content, bytes) else content.encode(), "rules.yaml")
    return str(caught.value)


def test_yaml_is_written_as_a_person_wrote_it():
    assert to_yaml(rules_of(EVERYTHING)) == EVERYTHING


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_round_trips(name):
    draft = Draft(load_preset(name), based_on=12)
    assert parse_draft(draft.to_yaml().encode(), name) == draft


@given(
    st.text(min_size=1, max_size=30).filter(str.strip)
    | st.from_regex(r"[-a-z0-9 .:#/~'_]{1,6}", fullmatch=True).filter(str.strip)
    | st.sampled_from(["null", "~", "No", "1:30", "1e3", "5m", "a - b", "<<", "2030-01-01"])
)
def test_any_text_round_trips_also_through_other_yaml_readers(text):
    rules = RuleSet(exemptions=[Exemption(name="a", reason=text, path="/a")])
    assert rules_of(to_yaml(rules)) == rules
    assert yaml.safe_load(to_yaml(rules))["exemptions"][0]["reason"] == rules.exemptions[0].reason


@pytest.mark.parametrize(
    "content",
    [
        EVERYTHING.encode("utf-8-sig"),
        EVERYTHING.encode("utf-16"),
        ("\ufeff" + EVERYTHING).encode("utf-16-be"),
        EVERYTHING.replace("\n", "\r\n").encode(),
        EVERYTHING.replace("\n", "\r").encode(),
        EVERYTHING.replace("\n", " \t\n").replace("\n \t\n", "\n").encode(),
        f"---\n{EVERYTHING}\n---\n".encode(),
        EVERYTHING.replace("enabled: false", "enabled: No").encode(),
        EVERYTHING.replace("'no'", "no").replace("'010'", "010").encode(),
        EVERYTHING.replace("below: 500", "below: 0500").encode(),
        EVERYTHING.replace("'2030-01-31T18:00:00Z'", "2030-02-01 02:00:00+08:00").encode(),
        rules_of(EVERYTHING).model_dump_json(indent=2).encode(),
    ],
    ids=range(12),
)
def test_a_file_saved_another_way_gives_the_same_rules(content):
    assert parse_draft(content, "rules.yaml").rules == rules_of(EVERYTHING)


def test_anchors_merges_and_emptied_sections_work():
    rules = rules_of(
        "tags:\n#  - gone\nfilters:\n"
        "  - &first {name: a, field: referer, pattern: x}\n  - {<<: *first, name: b}\n"
    )
    assert [(rule.name, rule.field) for rule in rules.filters] == [
        ("a", "referer"),
        ("b", "referer"),
    ]
    assert rules.tags == ()


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
ONE_FILTER = "filters:\n  - name: a\n    pattern: "
EXEMPTION = "exemptions:\n  - name: a\n    reason: b\n    "


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no rules"),
        ("# only a comment\nbased_on: 3\n", "holds no rules"),
        ("203.0.113.7 - - GET /\n", "is not a rule set"),
        ("name: caf\xe9\n".encode("cp1252"), "line 1: not text"),
        ("name: a\n".encode("utf-16-le"), "save it as UTF-8"),
        ("filters:\n\t- name: a\n", "line 2: indented with a tab"),
        ("name:\xa0a\nsites: []\n", "line 1: holds a no-break space"),
        ("```yaml\nname: a\n```\n", "line 1: a Markdown fence"),
        ("name: a\nname: b\n", "line 2: `name` is given again, after line 1"),
        ("name: a\n---\nname: b\n", "line 3: a second document"),
        (BOMB, "aliases repeat more than"),
        ("a: &a [*a]", "no anchor matches"),
        ("a: " + "[" * 50 + "]" * 50, "nested more than"),
        ("name: !!python/object/apply:os.getcwd []", "YAML tag"),
        (ONE_FILTER + "*.css", "single quotes"),
        (ONE_FILTER + "[a-z]+", "single quotes"),
        (ONE_FILTER + "[abc]", "line 3: filters 'a': pattern: must be text"),
        (ONE_FILTER + r'"/\d+"', "line 3: a backslash inside double quotes"),
        (ONE_FILTER + r'"/a\b"', "control character; use single quotes"),
        (ONE_FILTER, "filters 'a': pattern: is missing"),
        ("filters: [{name: a, pattern: /a,b}]", "filters 'a': b: unknown key"),
        ("filters:\n  name: a\n", "filters: must be a list"),
        ("filter: []", "did you mean filters?"),
        ("short_gap: 1:30", "'1:30' is not a duration"),
        ("short_gap: 2", "'2' is not a duration"),
        ("ipv4_network_prefix: 0x10", "whole number"),
        ("format: 2", "reads format 1, not 2"),
        ("name: a\nbased_on: latest", "line 2: based_on"),
        (EXEMPTION + "path: /a\n    expires: 2030-01-31", "write 2030-01-31T00:00:00Z"),
        (EXEMPTION + "path: /a\n    expires: 01/02/2030", "is not a time"),
        (EXEMPTION + "ranges:\n      - 192.0.2.1\n      - 192.0.2.1/24", "line 6: exemptions 'a'"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_faulty_file_is_refused_with_the_cause(content, cause):
    assert cause in refusal(content)
    assert refusal(content).startswith("rules.yaml")


def test_all_problems_are_listed_with_line_and_name():
    text = (
        EVERYTHING.replace("name: shop\n", "name: shop\nname: twice\n", 1)
        .replace("'/a/.*'", "'/(a+)+'")
        .replace("indicator: requests", "indicator: reqests")
    )
    total, twice, pattern, indicator = refusal(text).split("\n")
    assert total == "3 problems in the rules"
    assert twice.startswith("rules.yaml, line 2: `name`")
    assert pattern.startswith("rules.yaml, line 27: tags 'z-first': pattern: (a+)+ repeats")
    line = text[: text.index("reqests")].count("\n") + 1
    assert indicator == (
        f"rules.yaml, line {line}: policies 'fast': rules #1: indicator: "
        "unknown indicator 'reqests'; did you mean requests?"
    )


def test_a_mangled_file_gives_rules_that_round_trip_or_a_message():
    rng, outcomes = random.Random(1), set()
    scraps = [
        *"[]{}:,-'\"#&*!|>?%~\\\t\n\0 9é",
        "",
        "null",
        "<<: ",
        "!%ff ",
        "&a ",
        "*a",
        "[]",
        "{}",
    ]
    for _ in range(1500):
        at = rng.randrange(len(EVERYTHING))
        text = EVERYTHING[:at] + rng.choice(scraps) + EVERYTHING[at + rng.choice([0, 1, 9, 40]) :]
        try:
            rules = rules_of(text)
        except CrawlwallError:
            outcomes.add("refused")
        else:
            outcomes.add(rules_of(to_yaml(rules)) == rules)
    assert outcomes == {"refused", True}


def test_a_flood_of_problems_is_cut_short():
    lines = refusal(EXEMPTION + f"ranges: [{'x, ' * 1000}]").split("\n")
    assert (len(lines), lines[-1]) == (52, "and 950 more")


def test_a_plain_secret_becomes_its_digest():
    rules = rules_of(EXEMPTION + "header: X-Key\n    secret: 0123\n    expires: 2030-01-31T00:00Z")
    assert rules.exemptions[0].secret_sha256 == hashlib.sha256(b"0123").hexdigest()
    assert rules.exemptions[0].expires == datetime(2030, 1, 31, tzinfo=UTC)
    assert "0123" not in repr(rules) + to_yaml(rules)


@pytest.mark.parametrize(
    "line",
    [
        "secret: hunter2",
        "secret: *hunter2",
        "secret: !hunter2",
        "secret: [hunter2]",
        "secret: 'hunter2",
        "secrit: hunter2",
        "secret_sha256: hunter2",
        "secret: hunter2\n    secret: hunter2",
    ],
)
def test_no_error_repeats_a_secret(line):
    assert "hunter2" not in refusal(EXEMPTION + line)


def test_a_file_that_cannot_be_read_or_is_too_large_is_named(tmp_path):
    with (tmp_path / "huge.yaml").open("wb") as huge:
        huge.truncate(files.MAX_BYTES + 1)
    for name, cause in (("huge.yaml", "at most 32 MiB"), ("no.yaml", "No such file")):
        with pytest.raises(CrawlwallError, match=f"{name}: .*{cause}"):
            load_file(tmp_path / name)


def test_an_unknown_preset_is_wrong_usage():
    with pytest.raises(UsageError, match="use airline or web"):
        load_preset("../presets/web")
