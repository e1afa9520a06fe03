from hypothesis import given
from hypothesis import strategies as st

from crawlwall.rules.merging import merged

VALUES = st.dictionaries(st.sampled_from("abcdef"), st.integers(0, 2))


def rules(values):
    pairs = values.items() if isinstance(values, dict) else dict.fromkeys(values, 0).items()
    return {"tags": [{"name": name, "value": value} for name, value in pairs]}


@given(VALUES, VALUES, VALUES)
def test_every_change_is_kept_or_named_as_a_clash(base, mine, theirs):
    result, clashes = merged(*map(rules, (base, mine, theirs)))
    values = {entry["name"]: entry["value"] for entry in result["tags"]}
    assert len(values) == len(result["tags"])
    for name in "abcdef":
        changed = {mine.get(name), theirs.get(name)} - {base.get(name)}
        assert (len(changed) == 2) == (f"tags {name!r}" in [clash.what for clash in clashes])
        assert values.get(name) in (changed or {base.get(name)})


@given(VALUES, VALUES)
def test_one_sides_changes_alone_come_out_as_they_are(base, changed):
    assert merged(rules(base), rules(changed), rules(base)) == (rules(changed), [])
    assert merged(rules(base), rules(base), rules(changed)) == (rules(changed), [])


def test_an_entry_keeps_its_place_when_the_other_side_reorders():
    assert merged(rules("abc"), rules("xabyc"), rules("cab")) == (rules("xcaby"), [])


def test_two_new_orders_clash_until_one_is_chosen():
    sides = [rules(order) for order in ("abc", "bac", "cab")]
    assert [clash.what for clash in merged(*sides)[1]] == ["the order of tags"]
    assert merged(*sides, {"the order of tags": "theirs"}) == (rules("cab"), [])
