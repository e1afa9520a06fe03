"""One line of rules, through a whole scan."""

from tests.crawlers.test_naming import AHREFS, GOOGLEBOT, GPTBOT, YANDEX
from tests.jobs.test_scan import scan, table  # noqa: F401
from tests.rows import combined

RULES = """
crawlers: {ai: block, seo: throttle, impostor: block}
policies:
  - {name: fast, window: 5m, slide: 1m, action: throttle, rules: [{indicator: requests, above: 20}]}
  - name: swarm
    scope: group
    window: 5m
    slide: 1m
    action: challenge
    rules: [{indicator: clients, above: 10}]
"""
SENDERS = [
    ("203.0.113.1", GPTBOT, 3),
    ("203.0.113.2", AHREFS, 3),
    ("203.0.113.3", GOOGLEBOT, 3),
    ("203.0.113.4", YANDEX, 3),
    ("203.0.113.5", YANDEX, 25),
    ("66.249.66.1", GOOGLEBOT, 25),
    ("66.249.66.2", GPTBOT, 3),
]


def test_names_decide_as_the_rules_say_and_the_report_tells_who_came(scan, tmp_path):  # noqa: F811
    (tmp_path / "rules.yaml").write_text(RULES)
    lines = [
        combined(f"/{n}", client=client, agent=agent, second=10 * n)
        for client, agent, count in SENDERS
        for n in range(count)
    ]
    lines += [combined(f"/hotel/{n}", client=f"198.18.{n}.1", second=10 * n) for n in range(15)]

    out, summary = scan(lines, rules=str(tmp_path / "rules.yaml"))

    decided = {
        row["key"]: (row["action"], row["reason"].partition(" showed ")[2])
        for row in table(out / "decisions.csv")
        if row["scope"] == "client"
    }
    assert decided == {
        "203.0.113.1": ("block", "the user agent of GPTBot (ai) that the rules block."),
        "203.0.113.2": ("throttle", "the user agent of AhrefsBot (seo) that the rules throttle."),
        "203.0.113.3": ("block", "the user agent of Googlebot (impostor) that the rules block."),
        "203.0.113.5": ("throttle", "21 requests (limit 20)."),
    }
    figures = ("verified", "unverifiable", "impostor", "stopped")
    assert {c["name"]: [c[name] for name in figures] for c in summary["crawlers"]} == {
        "Googlebot": [25, 0, 3, 2],
        "YandexBot": [0, 28, 0, 4],
        "GPTBot": [3, 3, 0, 2],
        "AhrefsBot": [0, 3, 0, 2],
    }
    page = " ".join((out / "report.html").read_text().split())
    assert "Not judged: 28 requests" in page
    assert "15 addresses with one fingerprint" in page
    assert "pages under /hotel/ with the user agent &#34;Firefox&#34;, without a referer" in page
    assert "would have reached 4 of these addresses" in page
