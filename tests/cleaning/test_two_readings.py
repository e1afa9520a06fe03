from crawlwall.model.rule_set import Exemption, Match, RuleSet
from tests import rows


def test_a_path_that_servers_read_differently_is_neither_filtered_nor_exempt():
    rules = RuleSet(
        filters=(Match(name="styles", pattern=r".*\.css"),),
        exemptions=(Exemption(name="health", reason="a monitor", path="/health"),),
    )
    plain = ("{}", "{};v=1", "{}?next=.;%2f")
    twofold = ("{};%2f..%2fsearch", "{};v=1%2F..%2Fsearch", "/a.php/..;{}", "/a.php/.%2E;{}")
    targets = [shape.format(page) for page in ("/a.css", "/health") for shape in plain + twofold]
    found = rows.cleaned(list(map(rows.combined, targets)), rules)
    assert rows.column(found[:7], "outcome") == ["filtered"] * 3 + ["kept"] * 4
    assert rows.column(found[7:], "shield") == ["exempt"] * 3 + [None] * 4
