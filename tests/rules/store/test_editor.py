import hashlib
import ipaddress
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy.exc import OperationalError

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.changes import plain
from crawlwall.rules.files import Draft, load_preset
from crawlwall.rules.frozen import freeze, thaw
from crawlwall.rules.store import rows, versions
from crawlwall.rules.store.editor import ConflictError
from crawlwall.rules.validation import InvalidRulesError
from tests.rules.samples import EVERYTHING, filter_names, rules_of, with_filter


def test_every_field_survives_the_tables_and_the_version(site):
    rules = rules_of(EVERYTHING)
    version = site.take(Draft(rules, 1), "安", note="Why 😀").version
    with site.engine.connect() as connection:
        assert rows.read(connection) == plain(rules)
    assert site.current() == rules
    assert (version.number, version.author, version.note) == (2, "安", "Why 😀")
    assert abs(version.published_at - datetime.now(UTC)) < timedelta(minutes=10)


def test_every_section_can_be_written_in_plain_sql(site):
    site.take(Draft(rules_of("tags: [{name: old, group: g, value: v, pattern: /old}]"), 1))
    for statement in (
        "UPDATE rule_settings SET session_cookies = 'a, b', query_fields = 'city'",
        "INSERT INTO sites (name, hosts) VALUES ('shop', 'a.example,B.example')",
        r"INSERT INTO filters (name, pattern, note) VALUES ('pdf', '.*\\.pdf', '')",
        "INSERT INTO critical_pages (name, pattern) VALUES ('find', '/find')",
        "INSERT INTO tags (name, tag_group, value, pattern) VALUES ('last', 'g', 'v', '/z')",
        "INSERT INTO tags (name, position, tag_group, value, pattern)"
        " VALUES ('first', 5, 'g', 'v', '/a')",
        "INSERT INTO extractors (name, into_field, parameter) VALUES ('city', 'city', 'c')",
        "INSERT INTO known_offenders (name) VALUES ('bad')",
        "INSERT INTO offender_ranges (list_name, cidr) VALUES ('bad ', '198.51.100.7')",
        "INSERT INTO exemptions (name, reason, header, secret_sha256, expires)"
        " VALUES ('partner', 'Contract', 'X-Key', SHA2('word', 256), '2030-01-31')",
        "INSERT INTO policies (name, window_length, slide, action)"
        " VALUES ('p', '60s', '1m', 'throttle')",
        "INSERT INTO policy_rules (policy, indicator, above) VALUES ('p', 'requests', 9)",
        "UPDATE policies SET name = 'busy'",
    ):
        site.sql(statement)
    site.publish()
    assert site.current() == rules_of(rf"""
        session_cookies: [a, b]
        query_fields: [city]
        sites: [{{name: shop, hosts: [a.example, b.example]}}]
        filters: [{{name: pdf, pattern: '.*\.pdf'}}]
        critical_pages: [{{name: find, pattern: /find}}]
        tags:
          - {{name: first, group: g, value: v, pattern: /a}}
          - {{name: old, group: g, value: v, pattern: /old}}
          - {{name: last, group: g, value: v, pattern: /z}}
        extractors: [{{name: city, into: city, source: query, parameter: c}}]
        known_offenders: [{{name: bad, ranges: [198.51.100.7]}}]
        exemptions:
          - name: partner
            reason: Contract
            header: x-key
            secret_sha256: {hashlib.sha256(b"word").hexdigest()}
            expires: 2030-01-31T00:00Z
        policies:
          - name: busy
            window: 1m
            slide: 1m
            action: throttle
            rules: [{{indicator: requests, above: 9}}]
    """)
    assert site.store.unpublished() == []


def test_unchanged_rules_make_no_version(site):
    same = Draft(site.current(), 1)
    site.sql("UPDATE rule_settings SET short_gap = '2000ms'")
    outcomes = [site.publish(), site.take(same), site.roll_back(1)]
    assert [(each.version.number, each.changes) for each in outcomes] == [(1, [])] * 3


def test_invalid_rows_are_named_and_recorded_until_something_is_published(site):
    site.add_filter("slow", ".*a.*b")
    site.sql(
        "INSERT INTO exemptions (name, reason, header, secret_sha256)"
        " VALUES ('partner', 'Contract', 'X-Key', 'hunter2')"
    )
    with pytest.raises(InvalidRulesError, match="filters 'slow': pattern: a visitor") as caught:
        site.publish()
    assert str(caught.value) in site.store.failure()
    assert "hunter2" not in site.store.failure() + "".join(site.store.unpublished())
    assert site.roll_back(1, discard_edits=True).version.number == 1
    assert (site.store.failure(), site.store.unpublished()) == (None, [])


def test_a_stale_import_is_refused_with_what_changed(site):
    mine, theirs = site.draft("mine"), site.draft("theirs")
    site.take(theirs, "bob", note="Less noise")
    with pytest.raises(ConflictError, match=r"(?s)by bob: Less noise.*\+ filters 'theirs'"):
        site.take(mine)
    with pytest.raises(ConflictError, match="v7, which this store does not have"):
        site.take(Draft(mine.rules, 7))
    assert site.current() == theirs.rules
    site.take(mine, force=True)
    assert site.current() == mine.rules


def test_a_file_with_no_base_replaces_only_the_seed_and_its_authors_own_imports(site):
    airline = load_preset("airline")
    site.take(Draft(airline), "ann")
    site.take(Draft(with_filter(airline, "anns")), "ann")
    with pytest.raises(ConflictError, match="- filters 'anns'"):
        site.take(Draft(airline), "bob")

    site.take(site.draft("bobs"), "bob")
    site.take(site.draft("more"), "ann")
    with pytest.raises(ConflictError, match="- filters 'bobs'"):
        site.take(Draft(airline), "ann")


def test_of_several_editors_at_once_one_wins_and_the_rest_are_told(site):
    def attempt(draft):
        try:
            with site.another_store().editing() as editor:
                editor.take(draft, "ann")
        except ConflictError:
            return None
        return draft.rules

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(attempt, [site.draft(name) for name in "abcd"]))
    assert [rules for rules in results if rules] == [site.current()]
    assert site.store.unpublished() == []


@pytest.mark.parametrize("pattern", ["/valid", "/(invalid"])
def test_import_and_rollback_keep_unpublished_edits_unless_told(site, pattern):
    site.take(site.draft("second"))
    draft = site.draft("third")
    site.add_filter("by-hand", pattern)
    for overwrite in (lambda: site.take(draft, force=True), site.roll_back):
        with pytest.raises(ConflictError, match=r"\+ filters 'by-hand'"):
            overwrite()
    assert site.sql("SELECT pattern FROM filters WHERE name = 'by-hand'") == [(pattern,)]
    site.take(draft, discard_edits=True)
    assert (site.current(), site.store.unpublished()) == (draft.rules, [])


def test_an_edit_cannot_slip_in_between_an_imports_check_and_its_write(site, monkeypatch):
    draft, write = site.draft("imported"), rows.write

    def edit_then_write(*arguments):
        with site.engine.connect() as connection:
            connection.exec_driver_sql("SET innodb_lock_wait_timeout = 1")
            with pytest.raises(OperationalError, match="Lock wait timeout"):
                connection.exec_driver_sql("INSERT INTO filters (name, pattern) VALUES ('a', '/')")
        write(*arguments)

    monkeypatch.setattr(rows, "write", edit_then_write)
    assert site.take(draft).version.number == 2


def test_an_import_that_is_interrupted_changes_nothing(site, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    draft = site.draft("half")
    monkeypatch.setattr(versions, "set_failure", interrupt)
    with pytest.raises(KeyboardInterrupt):
        site.take(draft)
    with site.another_store().editing(wait=0):
        assert (site.store.version().number, site.store.unpublished()) == (1, [])


def test_rollback_makes_a_new_version_and_restores_the_tables(site):
    with pytest.raises(CrawlwallError, match="nothing to go back to"):
        site.roll_back()
    site.take(Draft(rules_of(EVERYTHING), 1))
    version = site.roll_back().version
    assert (version.number, version.note) == (3, "Back to v1")
    assert (site.current(), site.store.unpublished()) == (load_preset("web"), [])
    assert site.store.rules(site.store.version(2)) == rules_of(EVERYTHING)


def test_a_version_that_validation_now_refuses_stays_in_force_and_can_be_replaced(site):
    old = thaw(freeze(site.draft("old").rules).replace('"/old"', '"/(a|b)*"'))
    site.take(Draft(old, 1))
    assert site.publish().changes == []
    assert site.current() == old
    site.take(Draft(with_filter(RuleSet(), "new"), 2))
    assert filter_names(site.current()) == ["new"]


def test_a_damaged_version_is_not_taken_for_rules(site):
    site.store.version()
    site.sql("UPDATE rule_contents SET content = LEFT(content, 100)")
    with pytest.raises(CrawlwallError, match="v1 is damaged"):
        site.current()


def test_300_000_ranges_are_stored_in_small_packets(site):
    draw = random.Random(1).getrandbits
    ranges = [str(ipaddress.IPv6Address(0x20010DB8 << 96 | draw(96))) for _ in range(300_000)]
    rules = RuleSet(exemptions=[{"name": "many", "reason": "Size", "ranges": ranges}])
    site.take(Draft(rules, 1))
    assert site.current() == rules
    assert site.sql("SELECT COUNT(*) FROM exemption_ranges") == [(300_000,)]
    assert site.sql("SELECT MAX(LENGTH(content)) FROM rule_contents") == [(2**20,)]
