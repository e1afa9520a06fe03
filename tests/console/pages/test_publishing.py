from concurrent.futures import ThreadPoolExecutor

import pytest

from crawlwall.decisions import manual
from crawlwall.rules.notices import VERSION_KEY
from crawlwall_console.host import RunState
from tests.console.hosting import add_filter, words, yaml_of
from tests.decisions.desk import CRAWLER, OTHER, RULES, finding
from tests.rules.samples import filter_names

PUBLISH, ROLLBACK = "/rules/draft/publish", "/rules/rollback"


def publish(user, **fields):
    return user.submit(user.get("/rules/draft"), PUBLISH, **fields)


def test_a_draft_is_published_under_its_users_name_and_announced(ann, desk):
    add_filter(ann, "health")
    assert "+ filters 'health'" in words(publish(ann, reason="Probes"))
    version = desk.site.store.version()
    assert (version.author, version.route, version.note) == ("ann", "console", "Probes")
    assert desk.redis.get(VERSION_KEY) == "3"
    assert "You have no unpublished changes" in ann.reads("/rules/draft")


def test_two_who_publish_at_once_lose_nothing(console, desk):
    users = [console.user(name) for name in ("ann", "bob")]
    editors = [user.get("/rules/yaml") for user in users]
    manual.allow(desk.ledger, OTHER, None, None, "cay", "")
    for user, shown, name in zip(users, editors, "ab", strict=True):
        text = f"{yaml_of(shown)}filters: [{{name: {name}, pattern: /{name}}}]"
        user.submit(shown, "/rules/yaml", text=text)
    reviews = {user: user.get("/rules/draft") for user in users}
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda user: user.submit(reviews[user], PUBLISH), users))
    (late,) = (n for n, answer in enumerate(answers) if answer.status_code == 409)
    users[late].submit(answers[late], PUBLISH)
    assert sorted(filter_names(desk.site.current())) == ["a", "b"]
    assert len(desk.site.current().exemptions) == 1


def test_two_changes_of_one_entry_wait_for_a_choice(console, ann, desk):
    bob = console.user("bob")
    add_filter(ann, "same", "/hers")
    add_filter(ann, "own")
    add_filter(bob, "same", "/his")
    publish(bob)
    shown = ann.get("/rules/draft")
    assert "Keep theirs + filters 'same': {field: path, pattern: '/his'}" in words(shown)
    assert PUBLISH not in shown.text
    assert ann.submit(shown, "/rules/draft/settle").status_code == 409
    ann.submit(shown, "/rules/draft/settle", **{"filters 'same'": "theirs"})
    publish(ann)
    assert [each.pattern for each in desk.site.current().filters] == ["/his", "/own"]


def test_a_draft_that_someone_else_published_is_gone(console, ann, desk):
    bob = console.user("bob")
    add_filter(ann, "same")
    add_filter(bob, "same")
    assert "Also editing: ann" in bob.reads("/rules/draft")
    publish(bob)
    assert "Also editing" not in bob.reads("/rules/draft")
    assert desk.site.sql("SELECT author FROM rule_drafts") == []


@pytest.mark.parametrize("own", [[], ["own"]])
def test_a_rollback_returns_no_published_edit_to_a_draft(console, ann, desk, own):
    for name in ("same", *own):
        add_filter(ann, name)
    desk.publish(f"{RULES}filters: [{{name: same, pattern: /same}}]")
    desk.site.roll_back(2)
    shown = ann.reads("/rules/draft")
    assert "'same'" not in shown
    assert ("+ filters 'own'" if own else "You have no unpublished changes") in shown


def test_edits_that_are_invalid_together_are_not_published(ann, desk):
    shown = ann.get("/rules/yaml")
    site = "sites:\n  - {name: %s, hosts: [new.example]}"
    ann.submit(shown, "/rules/yaml", text=yaml_of(shown).replace("sites:", site % "hers"))
    desk.publish(yaml_of(shown).replace("sites:", site % "his"))
    review = ann.get("/rules/draft")
    assert "Together with v3" in words(review)
    assert PUBLISH not in review.text


def test_edits_in_the_tables_are_not_overwritten_unasked(ann, desk):
    add_filter(ann, "mine")
    desk.site.add_filter("by-hand")
    refused = publish(ann)
    assert (refused.status_code, "by-hand" in refused.text) == (409, True)
    publish(ann, discard_edits="on")
    assert filter_names(desk.site.current()) == ["mine"]


def test_a_draft_is_discarded_only_as_it_was_seen(ann):
    add_filter(ann, "one")
    shown = ann.get("/rules/draft")
    add_filter(ann, "two")
    again = ann.submit(shown, "/rules/draft/discard")
    assert "2 changes" in words(again)
    ann.submit(again, "/rules/draft/discard")
    assert "You have no unpublished changes" in ann.reads("/rules/draft")


def test_a_rollback_shows_a_later_allow_keeps_it_and_lifts_the_undone_decisions(ann, desk):
    desk.enforce()
    desk.record(finding("198.18.0.1"))
    add_filter(ann, "mistake")
    publish(ann)
    desk.record(finding(CRAWLER))
    manual.allow(desk.ledger, OTHER, None, None, "bob", "A partner")
    shown = ann.get(ROLLBACK, number=2)
    assert f"- exemptions 'allow-{OTHER}_32'" in words(shown)
    assert f"stopped again: {OTHER}/32 (A partner)" in words(shown)
    assert 'name="keep" checked' in shown.text
    ann.submit(shown, ROLLBACK, keep="on", lift="on")
    rules = desk.site.current()
    assert (rules.filters, len(rules.exemptions)) == ((), 1)
    assert list(desk.stopped()) == ["198.18.0.1"]
    ann.submit(ann.get(ROLLBACK, number=2), ROLLBACK)
    assert desk.site.current().exemptions == ()


def test_a_rollback_does_not_undo_a_version_that_its_page_did_not_show(ann, desk):
    shown = ann.get(ROLLBACK, number=1)
    manual.allow(desk.ledger, OTHER, None, None, "bob", "")
    again = ann.submit(shown, ROLLBACK)
    assert (again.status_code, desk.site.store.version().number) == (409, 3)
    assert OTHER in words(again)


def test_a_backtests_page_follows_its_run(console, ann):
    add_filter(ann, "health")
    waiting = ann.submit(ann.get("/rules/draft"), "/rules/backtest", hours="6")
    ((dag, _, conf, author),) = console.host.triggered
    assert (dag, author, waiting.headers["refresh"]) == ("crawlwall_backtest", "ann", "5")
    for run, text in [(("queued", True), "is paused"), (("failed",), "ended without a result")]:
        console.host.run = RunState(*run)
        answer = ann.get("/rules/backtest", name=conf["backtest"])
        assert (text in words(answer), "refresh" in answer.headers) == (True, False)
