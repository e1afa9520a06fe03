import html
import re

from crawlwall.decisions import browsing, people
from crawlwall.decisions.switching import mode_table
from crawlwall.model.policies import Scope
from tests.console.hosting import words
from tests.decisions.desk import CRAWLER, HOUR, OTHER, crowd, finding, now


def keys_on(answer):
    return re.findall(r'<a class="log" href="[^"]*q=[^"]*">([^<]+)', answer.text)


def test_a_reference_leads_to_the_evidence_and_an_unblock_reaches_redis(ann, desk):
    desk.enforce()
    (made,) = desk.record(finding(samples=[{"time": now(), "target": "/fares?page=9"}]))
    shown = ann.get("/decisions", q=made.reference.lower())
    for text in (f"{CRAWLER} is stopped", "requests 10 above 9", "/fares?page=9", "rules v2"):
        assert text in words(shown)
    assert desk.stopped() == {CRAWLER: "block"}
    after = words(ann.submit(shown, "/decisions/unblock", reason="A partner"))
    assert f"{CRAWLER} is not stopped" in after
    assert "ann: unblock (A partner)" in after
    assert desk.stopped() == {}
    assert re.search("ann unblock 203.0.113.7.* A partner", ann.reads("/audit"))


def test_an_unblock_says_when_a_network_still_stops_the_address(ann, desk):
    desk.enforce()
    desk.record(finding(), finding("203.0.113.0/24", "swarm"))
    after = ann.submit(ann.get("/decisions", q=CRAWLER), "/decisions/unblock")
    assert "still stopped by the challenge of the network 203.0.113.0/24" in words(after)


def test_a_groups_decision_is_explained_and_lifted_but_not_blocked(ann, desk):
    rule = "rules: [{indicator: requests, above: 9}], action: challenge"
    desk.publish(f"policies: [{{name: fast, scope: group, window: 1m, slide: 10s, {rule}}}]")
    desk.enforce()
    (made,) = desk.record(
        finding("9A3C01F2-5B7E11/hotel").model_copy(update={"scope": Scope.GROUP})
    )
    shown = ann.get("/decisions", q=made.reference)
    assert "pages under /hotel/" in words(shown)
    assert "Block it" not in words(shown)
    assert "Lifted 1 decision" in words(ann.submit(shown, "/decisions/unblock"))


def test_an_allow_is_offered_on_the_site_that_stops_the_address(ann, desk):
    desk.enforce(site="blog.example")
    desk.record(finding(site="blog.example"))
    shown = ann.get("/decisions", q=CRAWLER, site="shop")
    assert f"{CRAWLER} is stopped" in words(shown)
    where = re.search(r'(?s)name="where".*?value="([^"]+)" selected', shown.text)[1]
    after = ann.submit(shown, "/decisions/allow", where=where, **{"for": "1d"})
    assert f"{CRAWLER} is not stopped" in words(after)


def test_a_page_names_the_site_that_its_forms_act_on(ann):
    shown = ann.get("/rules/modes/enforce", site="*")
    assert "Enforce on shop" in words(shown)
    assert 'action="/crawlwall/rules/modes/enforce?site=shop"' in shown.text


def test_an_allow_overrules_a_block(ann, desk):
    shown = ann.get("/decisions", q=OTHER)
    ann.submit(shown, "/decisions/block", where="shop", **{"for": "4h"})
    assert desk.stopped() == {OTHER: "block"}
    after = ann.submit(shown, "/decisions/allow", where="*", reason="Ours", **{"for": "ever"})
    assert "A block is overruled" in words(after)
    assert [(e.ranges, e.expires) for e in desk.site.current().exemptions] == [
        ((f"{OTHER}/32",), None)
    ]
    assert desk.site.store.version().author == "ann"


def test_a_search_for_something_else_says_what_is_wrong(ann):
    assert "is not an address" in words(ann.get("/decisions", q="example.org"))
    assert "no decision has the reference" in words(ann.get("/decisions", q="AAAA-BBBB-CCCC"))


def test_paging_shows_each_of_a_sites_decisions_once_however_many_there_are(ann, desk, monkeypatch):
    desk.enforce("fast")
    desk.record(*crowd(60), *crowd(55, 60, policy="mild"), finding(site="other"))
    ann.post("/decisions/block", address=OTHER, **{"for": "1h"})
    for most in (50_000, 10):
        monkeypatch.setattr(browsing, "MOST_COUNTED", most)
        answer, seen = ann.get("/decisions", site="www.shop.example"), []
        while older := re.search(r'href="([^"]+)">Older', answer.text):
            seen += keys_on(answer)
            answer = ann.client.get(html.unescape(older[1]))
        seen += keys_on(answer)
        assert seen[0] == OTHER
        assert sorted(seen[1:]) == sorted(each.key for each in crowd(115))


def test_those_who_paid_or_logged_in_come_first_among_the_observed(ann, desk):
    desk.record(*crowd(3))
    with desk.ledger.reading() as connection:
        first, second, _ = sorted(people.watched(connection, now() - HOUR), key=lambda w: w.key)
        people.note(connection, [(first, 1, 0), (second, 0, 1)])
        people.note(connection, [(second, 1, 0)])
        connection.commit()
    shown = ann.get("/observed")
    assert keys_on(shown)[:2] == ["198.18.0.1", "198.18.0.0"]
    assert "paid logged in 198.18.0.1" in words(shown)
    assert len(keys_on(shown)) == 5
    desk.enforce()
    assert keys_on(ann.get("/observed")) == []


def test_the_switch_shows_who_is_hit_and_changes_only_its_site(ann, desk):
    desk.record(finding(), finding(OTHER, site="other"))
    shown = ann.get("/rules/modes/enforce", site="shop", policy="fast")
    assert keys_on(shown) == [CRAWLER]
    modes = ann.submit(shown, "/rules/modes/enforce")
    assert desk.stopped() == {CRAWLER: "block"}
    assert "1 of 4 policies enforce" in ann.reads("/", site="shop")
    assert set(mode_table(desk.ledger, "other")["other"].values()) == {"observe"}
    ann.submit(modes, "/rules/modes/observe")
    assert desk.stopped() == {}


def test_enforcing_on_an_implausible_share_takes_a_second_yes(ann, desk, monkeypatch):
    desk.record(*crowd(30), clients=100)
    for most in (3000, 10):
        monkeypatch.setattr(browsing, "_MOST_PREVIEWED", most)
        shown = ann.get("/rules/modes/enforce")
        assert "30 decisions would take effect" in words(shown)
        assert ann.submit(shown, "/rules/modes/enforce").status_code == 409
    assert desk.stopped() == {}
    ann.submit(shown, "/rules/modes/enforce", sure="on")
    assert len(desk.stopped()) == 30


def test_what_the_breaker_holds_is_dropped_or_released(ann, desk):
    desk.enforce()
    desk.record(*crowd(30), clients=100)
    assert "The breaker holds back 30 decisions" in ann.reads("/")
    assert "Dropped 30" in words(ann.submit(ann.get("/decisions/held"), "/decisions/held/drop"))
    desk.record(*crowd(30, 30), clients=100)
    assert desk.stopped() == {}
    ann.submit(ann.get("/decisions/held"), "/decisions/held/release")
    assert len(desk.stopped()) == 30
