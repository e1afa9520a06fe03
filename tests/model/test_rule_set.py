import pytest

from crawlwall.model.errors import CrawlwallError
from tests.rules.samples import rules_of


def policy(*rules, threshold=1, more=""):
    listed = ", ".join(f"{{indicator: {rule}}}" for rule in rules)
    return (
        "policies: [{name: p, window: 6s, slide: 2s, action: block, "
        f"threshold: {threshold}, rules: [{listed}], {more}}}]\n"
    )


CRITICAL = "critical_pages: [{name: c, pattern: /c}]\n"
SHOP = "sites: [{name: shop, hosts: [a.example]}]\n"
QUERIES = "query_fields: [q]\nextractors: [{name: q, into: q, source: query, parameter: q}]\n"
OFFENDERS = "known_offenders: [{name: o, ranges: [192.0.2.1]}]\n"
SESSIONS = policy("critical_sessions, above: 1")


@pytest.mark.parametrize(
    ("refused", "cause", "accepted"),
    [
        (
            policy("requests, above: 1, weight: 2", threshold=3),
            "policies 'p': can never fire: the weights of its enabled rules add up to 2",
            policy("requests, above: 1, weight: 3", threshold=3),
        ),
        (
            policy("requests, above: 1, enabled: false"),
            "add up to 0",
            policy("requests, above: 1, enabled: false", more="enabled: false"),
        ),
        (policy("user_agents, below: 0"), "can never hit", policy("user_agents, below: 1")),
        (
            policy("requests, above: 5", "requests, below: 6", threshold=2),
            "contradict each other, so it scores at most 1",
            policy("requests, above: 5", "requests, below: 7", threshold=2),
        ),
        (
            CRITICAL + policy("min_critical_gap_ms, above: 5999"),
            "no gap above 5999 ms fits in a window of 6s",
            CRITICAL + policy("min_critical_gap_ms, above: 5998"),
        ),
        (
            policy("min_critical_gap_ms, below: 9000"),
            "min_critical_gap_ms needs `critical_pages`",
            CRITICAL + policy("min_critical_gap_ms, below: 9000"),
        ),
        (
            CRITICAL.replace("}", ", enabled: no}") + policy("critical_requests, above: 1"),
            "needs `critical_pages`",
            policy("critical_requests, above: 1", "requests, above: 1000000"),
        ),
        (
            CRITICAL + SESSIONS,
            "needs `session_cookies`",
            CRITICAL + SESSIONS + "session_cookies: [s]",
        ),
        (
            policy("distinct_queries, above: 1"),
            "needs `query_fields`",
            QUERIES + policy("distinct_queries, above: 1"),
        ),
        (
            QUERIES.replace("}", ", enabled: no}"),
            "query_fields #1: no enabled extractor fills 'q'",
            QUERIES,
        ),
        (
            policy("offender_requests, above: 0"),
            "needs `known_offenders`",
            OFFENDERS + policy("offender_requests, above: 0"),
        ),
        (
            SHOP + policy("requests, above: 1", more="sites: [a.example]"),
            "that site is called 'shop'",
            SHOP + policy("requests, above: 1", more="sites: [shop, b.example]"),
        ),
        (
            SHOP.replace("}]", "}, {name: blog, hosts: [A.example]}]"),
            "sites 'blog': the host a.example is also in the site 'shop'",
            SHOP.replace("}]", "}, {name: blog, hosts: [b.example]}]"),
        ),
        (
            "filters: [{name: f, pattern: /a}, {name: f, pattern: /b}]",
            "more than one is named 'f'",
            "filters: [{name: c, pattern: /a}]\n" + CRITICAL,
        ),
        *(
            (
                f"filters: [{{name: f, pattern: '{everything}'}}]",
                "filters 'f': drops every request",
                f"filters: [{{name: f, pattern: '{most}'}}]",
            )
            for everything, most in [
                (".*", "(?!/api/).*"),
                ("^/.*$", "/.+"),
                (r".*\.css|.+", r".*\.css|"),
                (r".*(\.css)?", r".*(\.css)"),
            ]
        ),
        (
            r"filters: [{name: f, pattern: '\.css$'}]",
            "pattern: can never match",
            r"tags: [{name: t, group: g, value: v, pattern: '\.css', occurrences: 1}]",
        ),
        (
            r"tags: [{name: t, group: g, value: v, pattern: '.*a', occurrences: 1}]",
            "tags 't': a visitor could make it backtrack",
            r"tags: [{name: t, group: g, value: v, pattern: '.*a'}]",
        ),
        (
            "exemptions: [{name: e, reason: r, path: '/.*'}]",
            "exempts every visitor",
            "exemptions: [{name: e, reason: r, path: '/.*', sites: [staging]}]",
        ),
        (
            "exemptions: [{name: e, reason: r, ranges: [0.0.0.0/0]}]",
            "exempts every visitor",
            "exemptions: [{name: e, reason: r, ranges: [0.0.0.0/0], expires: 2030-01-01T00Z}]",
        ),
    ],
    ids=lambda text: text[-25:],
)
def test_rules_that_cannot_work_are_refused_and_their_nearest_kin_are_not(refused, cause, accepted):
    with pytest.raises(CrawlwallError) as caught:
        rules_of(refused)
    assert cause in str(caught.value)
    rules_of(accepted)


def test_a_faulty_section_is_not_also_reported_as_missing():
    with pytest.raises(CrawlwallError) as caught:
        rules_of(CRITICAL.replace("/c", "/(") + policy("critical_requests, above: 1"))
    assert [problem.path[0] for problem in caught.value.problems] == ["critical_pages"]
