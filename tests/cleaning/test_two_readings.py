from crawlwall.model.rule_set import Exemption, Match, RuleSet
from tests import rows


def test_a_path_that_servers_read_differently_is_neither_filtered_nor_exempt(spark):
    rules = RuleSet(
        filters=(Match(name="styles", pattern=r".*\.css"),),
        exemptions=(Exemption(name="health", reason="a monitor", path="/health"),),
    )
    tails = ("", ";v=1", "?next=;%2f", ";%2f..%2fsearch", ";v=1%2F..%2Fsearch")
    lines = [rows.combined(page + tail) for page in ("/a.css", "/health") for tail in tails]
    found = rows.cleaned(spark, lines, rules)
    assert rows.column(found[:5], "outcome") == ["filtered"] * 3 + ["kept"] * 2
    assert rows.column(found[5:], "shield") == ["exempt"] * 3 + [None] * 2
