import json
from contextlib import closing

import pytest
from pydantic import ValidationError

from crawlwall.decisions.edge_config import edge_config
from crawlwall.decisions.ledger import Ledger
from crawlwall.logs.known_ranges import search_engine_ranges
from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.files import Draft, to_yaml
from crawlwall.rules.range_refresh import refresh_ranges
from crawlwall.settings import Settings
from tests.crawlers.publisher import SNAPSHOTS, answer, document, publishing
from tests.rows import cleaned, column, combined
from tests.rules.samples import filter_names, rules_of

DROPPED, *KEPT = SNAPSHOTS["bingbot"]
ADDED = "207.47.0.0/24"
NEWER = (*KEPT, ADDED)


@pytest.fixture
def publisher():
    with publishing() as server:
        server.answers = {
            "bingbot": answer(document(NEWER)),
            "googlebot": answer(document(SNAPSHOTS["googlebot"])),
        }
        yield server


@pytest.fixture
def refresh(site, publisher):
    def run(on=True, **options):
        urls = {name: f"{publisher.url}/{name}" for name in publisher.answers}
        settings = Settings(range_urls=urls, **({"refresh_ranges": True} if on else {}))
        return refresh_ranges(site.store, settings, **options)

    return run


def ranges(site):
    return search_engine_ranges(site.current().crawler_ranges)


def test_nothing_is_fetched_by_default(refresh, publisher):
    with pytest.raises(CrawlwallError, match="refresh_ranges is off"):
        refresh(on=False)
    assert publisher.asked == []


@pytest.mark.parametrize(
    "url",
    ["http://a.example/x", "http://localhost.a.example", "https://u:p@a.example", "file:///x"],
)
def test_a_mirror_must_be_safe_from_tampering(url):
    with pytest.raises(ValidationError):
        Settings(range_urls={"bingbot": url})


def test_a_change_makes_one_version_that_the_history_explains(site, refresh):
    first, second = refresh(), refresh()

    assert first.changes == [
        f"~ search engine 'bingbot': ranges lost [{DROPPED}] and gained [{ADDED}]"
    ]
    assert site.store.changes(first.version) == first.changes
    assert (second.version, second.changes) == (first.version, [])
    assert ranges(site) == SNAPSHOTS | {"bingbot": NEWER}


def test_jobs_the_ledger_and_nginx_all_follow_it(site, refresh):
    addresses = [cidr.replace("0/24", "1") for cidr in (ADDED, KEPT[0], DROPPED)]
    feed = site.feed()
    with closing(Ledger.open(site.settings)) as ledger:

        def protected():
            with ledger.reading() as connection:
                protection = ledger.in_force(connection).protection
            return [any(protection.covering(f"{address}/32")) for address in addresses]

        assert protected() == [False, True, True]
        refresh()
        assert protected() == [True, True, False]
    site.now += 5
    rules = feed.poll().rules

    rows = cleaned([combined(client=a) for a in (*addresses, "10.0.0.1")], rules)
    assert column(rows, "shield") == ["search_engine", "search_engine", None, "private"]
    assert {ADDED, DROPPED} & set(json.loads(edge_config(rules, ()))["shielded"]) == {ADDED}


def test_a_failed_list_keeps_its_last_ranges_and_holds_no_other_back(site, refresh, publisher):
    refresh()
    google = (*SNAPSHOTS["googlebot"], "2a00:1450::/64")
    publisher.answers = {
        "bingbot": answer(document(KEPT[:2])),
        "googlebot": answer(document(google)),
    }

    with pytest.raises(
        CrawlwallError, match=r"^bingbot keeps its old ranges: it lacks most[^\n]*$"
    ):
        refresh()

    assert ranges(site) == SNAPSHOTS | {"bingbot": NEWER, "googlebot": google}
    refresh(any_change=True)
    assert ranges(site)["bingbot"] == tuple(KEPT[:2])


def test_it_neither_publishes_nor_disturbs_anyones_edits(site, refresh):
    exported = site.draft("from-a-file")
    site.add_filter("by-hand")

    refresh()

    assert "by-hand" not in filter_names(site.current())
    assert [line.split(":")[0] for line in site.store.unpublished()] == ["+ filters 'by-hand'"]
    assert site.take(exported, discard_edits=True).changes
    assert site.take(Draft(rules_of("name: bare"), None)).changes
    assert site.roll_back(1).changes
    site.add_filter("again")
    assert site.publish().changes
    assert ranges(site)["bingbot"] == NEWER
    assert ADDED not in to_yaml(site.current())


def test_a_rollback_undoes_the_last_edit_and_not_the_refresh_after_it(site, refresh):
    site.take(site.draft("mistake"))
    refresh()

    site.roll_back()

    assert "mistake" not in filter_names(site.current())
    assert ranges(site)["bingbot"] == NEWER
