from html.parser import HTMLParser

import pytest

from crawlwall.rules.changes import plain
from crawlwall.rules.files import Draft, load_preset
from crawlwall_console.entry_form import sections
from tests.console.hosting import add_filter, words, yaml_of


class Filled(HTMLParser):
    """What a browser would send of a page's fields."""

    def __init__(self, answer):
        super().__init__()
        self.fields, self._open = {}, None
        self.feed(answer.text.partition("<main")[2])

    def handle_starttag(self, tag, pairs):
        given = dict(pairs)
        if tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.fields[given["name"]] = given.get("value", "on")
        self._name = given.get("name") or getattr(self, "_name", None)
        if tag == "textarea" or "selected" in given:
            self._open = self._name

    def handle_data(self, text):
        if self._open:
            self.fields[self._open] = text

    def handle_endtag(self, tag):
        self._open = None


def saved(user, shown, **changed):
    return user.submit(shown, "/rules/entry", **Filled(shown).fields | changed)


@pytest.mark.parametrize("preset", ["web", "airline"])
def test_saving_any_form_as_it_is_shown_changes_nothing(ann, desk, preset):
    desk.site.take(Draft(load_preset(preset)), force=True)
    rules = plain(desk.site.current())
    for section in sections():
        names = [entry["name"] for entry in rules.get(section, ())] or [""] * (section not in rules)
        for name in names if section == "policies" else names[-1:]:
            after = saved(ann, ann.get("/rules/entry", section=section, name=name))
            assert "Saved in your draft" in words(after), name
    assert "You have no unpublished changes" in ann.reads("/rules/draft")


def test_a_threshold_is_changed_and_a_rule_added_in_ones_own_draft_only(console, ann, desk):
    shown = ann.get("/rules/entry", section="policies", name="fast")
    more = {"rules.0.above": "50", "rules.2.indicator": "user_agents", "rules.2.above": "3"}
    assert "requests above 50 user_agents above 3" in words(saved(ann, shown, **more))
    assert "above 50" not in console.user("bob").reads("/rules")
    assert desk.site.store.version().number == 2


def test_a_wrong_entry_is_refused_with_its_cause_and_stays_in_the_form(ann):
    answer = add_filter(ann, "slow", "/(a*)*b")
    assert answer.status_code == 400
    assert "filters 'slow': pattern:" in words(answer)
    assert Filled(answer).fields["pattern"] == "/(a*)*b"


def test_an_entry_is_removed(ann):
    saved(ann, ann.get("/rules/entry", section="policies", name="mild"), remove="1")
    assert "- policies 'mild'" in ann.reads("/rules/draft")


def test_a_secret_is_stored_as_its_digest_which_a_viewer_does_not_see(console, ann, desk):
    entry = {"name": "partner", "reason": "Contract", "header": "X-Key", "secret": "hush-hush"}
    saved(ann, ann.get("/rules/entry", section="exemptions"), **entry)
    saved(ann, ann.get("/rules/entry", section="exemptions", name="partner"), reason="Renewed")
    assert "hush-hush" not in ann.get("/rules/yaml").text
    ann.submit(ann.get("/rules/draft"), "/rules/draft/publish")
    (exemption,) = desk.site.current().exemptions
    assert (exemption.reason, len(exemption.secret_sha256)) == ("Renewed", 64)
    for path in ("/rules", "/rules/entry", "/rules/yaml", "/rules/version"):
        seen = console.user("viewer").get(path, section="exemptions", name="partner", number=3)
        assert "partner" in seen.text
        assert exemption.secret_sha256 not in seen.text


def test_a_form_that_someone_overtook_shows_their_change_and_keeps_what_was_typed(ann, desk):
    shown = ann.get("/rules/entry", section="policies", name="fast")
    desk.publish(yaml_of(ann.get("/rules/yaml")).replace("above: 9", "above: 77", 1))
    again = saved(ann, shown, duration="9h")
    assert again.status_code == 409
    assert "above: 77" in words(again)
    assert "duration 9h" in words(saved(ann, again))


def test_wrong_yaml_comes_back_whole_with_its_line_marked(ann):
    shown = ann.get("/rules/yaml")
    text = f"# {'long ' * 200}</textarea>\n{yaml_of(shown).replace('window', 'windw', 1)}"
    answer = ann.submit(shown, "/rules/yaml", text=text.replace("\n", "\r\n"))
    line = text[: text.index("windw")].count("\n") + 1
    assert f"line {line}: policies 'fast': windw: unknown key" in words(answer)
    assert f"<mark>{line}</mark>" in answer.text
    assert yaml_of(answer) == text


def test_yaml_from_an_older_window_does_not_replace_the_draft_unasked(ann):
    shown = ann.get("/rules/yaml")
    add_filter(ann, "meanwhile")
    again = ann.submit(shown, "/rules/yaml", text=yaml_of(shown) + "short_gap: 3s")
    assert "- filters 'meanwhile'" in words(again)
    assert "+ filters 'meanwhile'" in ann.reads("/rules/draft")
    assert "short_gap 2s -> 3s" in words(ann.submit(again, "/rules/yaml", text=yaml_of(again)))


def test_a_mistake_in_an_older_window_does_not_let_its_next_save_replace_the_draft(ann):
    shown = ann.get("/rules/yaml")
    add_filter(ann, "meanwhile")
    refused = ann.submit(shown, "/rules/yaml", text=yaml_of(shown) + "short_gap: soon")
    again = ann.submit(refused, "/rules/yaml", text=yaml_of(shown) + "short_gap: 3s")
    assert (refused.status_code, again.status_code) == (400, 409)
    assert "+ filters 'meanwhile'" in ann.reads("/rules/draft")


def test_a_url_is_tried_on_the_rules_in_force_and_on_the_draft(ann):
    add_filter(ann, "health")
    shown = ann.reads("/rules/try", url="https://WWW.shop.example:8443/a/../%68ealth?x#y")
    assert "v2: counted as an ordinary page Site shop Path /health" in shown
    assert "Your draft: filtered, so not counted" in shown
