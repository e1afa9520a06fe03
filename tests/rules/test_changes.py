from crawlwall.rules.changes import changes, plain
from tests.rules.samples import EVERYTHING, rules_of


def test_each_kind_of_change_gets_a_line():
    old = rules_of(EVERYTHING)
    new = rules_of(
        EVERYTHING.replace("1s500ms", "3s")
        .replace("name: search", "name: find")
        .replace("192.0.2.16/28", "192.0.2.128/28")
        .replace("2bb80", "00000")
        .replace("below: 500", "below: 400")
    )
    new = new.model_copy(update={"tags": new.tags[::-1]})
    assert changes(plain(old), plain(old)) == []
    assert changes(plain(old), plain(new)) == [
        "~ short_gap 1s500ms -> 3s",
        "- critical_pages 'search': {field: path, pattern: '/search'}",
        "+ critical_pages 'find': {field: path, pattern: '/search'}",
        "~ tags: reordered",
        "~ exemptions 'office': ranges lost [192.0.2.16/28] and gained [192.0.2.128/28]",
        "~ exemptions 'partner': secret_sha256 (hidden) -> (hidden)",
        "~ policies 'fast': rules lost [{indicator: min_critical_gap_ms, below: 500, weight: 1}] "
        "and gained [{indicator: min_critical_gap_ms, below: 400, weight: 1}]",
    ]
