"""The report and the Data Docs, as a real browser shows them."""

import pytest
import yaml

from crawlwall.model.quality import SourceProfile
from crawlwall.model.rule_set import RuleSet
from crawlwall.reports.page import render_report
from crawlwall_quality.gate import check
from tests.reports.examples import AGENT, empty_report, failed_gate, full_report

HOSTILE = [
    '"></pre><img src=x.png><a href=y>z</a>',
    "<script>document.title='ran'</script>",
    "{{7*7}} $column $$ [a](b) `c` *d* %s {0}",
    "</style><link rel=stylesheet href=x>&lt;",
]


@pytest.fixture
def show(browser_page, tmp_path):
    def show(report):
        (tmp_path / "report.html").write_text(render_report(report), encoding="utf-8")
        browser_page.goto((tmp_path / "report.html").as_uri())
        return browser_page

    return show


@pytest.mark.parametrize(
    ("report", "headline"),
    [
        (full_report(), "20% of requests would have been stopped as crawling"),
        (full_report(stopped=0), "40 offenders found, but no request would have been stopped"),
        (empty_report(kept=9), "No crawler found"),
        (empty_report(), "No requests to judge"),
        (full_report(shielded={"cdn": 20_000}), "5% of requests could not be judged"),
        (
            empty_report(kept=9, shielded={"cdn": 9}, quality=failed_gate()),
            "The quality gate failed, so no decision was made",
        ),
        (full_report(quality=failed_gate(closes_gate=False)), "20% of requests would have"),
    ],
)
def test_the_page_leads_with_what_matters_most(show, report, headline):
    assert show(report).locator("h1").inner_text().startswith(headline)


def test_the_heading_does_not_count_a_list_of_sites_that_may_be_cut(show):
    page = show(full_report(sites=[f"s{n}" for n in range(100)]))

    assert "s0, s1, s2 and other sites ·" in page.inner_text("body")


def test_a_failed_gate_says_what_to_fix_and_claims_no_result(show):
    page = show(empty_report(kept=30, quality=failed_gate()))

    assert "access.log\n70 of 100 lines could not be read" in page.inner_text("#gate")
    assert "No crawler found" not in page.inner_text("body")


def test_unjudged_traffic_comes_with_settings_for_both_servers(show):
    lead = show(full_report(shielded={"cdn": 300_000, "name": 5})).inner_text("#unjudged")

    assert "real_ip_header X-Forwarded-For;\nreal_ip_recursive on;" in lead
    assert "RemoteIPTrustedProxy" in lead
    assert "--trusted-proxy cloudflare" in lead
    assert "<0.1% of requests show a host name" in lead


def test_a_little_unjudged_traffic_is_a_line_under_data_quality(show):
    page = show(full_report(shielded={"private": 4000}))

    assert "1% of requests could not be judged" in page.inner_text("#quality #unjudged")


def test_each_section_shows_its_figures(show):
    page = show(full_report())

    for section, expected in [
        ("traffic", "leaves out 2 requests"),
        ("offenders", "13,000 of 14,000 stopped"),
        ("offenders", "40 ms between two critical requests below 300"),
        ("offenders", "2025-03-04 05:59:59 200 GET /search?from=CAN&to=PEK&page=2"),
        ("offenders", "200 addresses in 198.51.100.0/24"),
        ("offenders", "4,100 addresses with one fingerprint"),
        (
            "offenders",
            f'under /hotel/ with the user agent "{AGENT}", referred by https://search.example',
        ),
        ("crawlers", "google.com Googlebot 5,120 3 70 9"),
        ("crawlers", "openai.com GPTBot and OAI-SearchBot · block and judge – 1,000 – 880"),
        ("crawlers", "Others Bot3, Bot4 and Bot5 – 18"),
        ("impostors", "70 requests named Googlebot from outside"),
        ("pages", "/search 50,000 20,000 40%"),
        ("exemptions", "198.51.100.9 1,440 requests"),
        ("servers", "192.0.2.10 300,000 75% 214"),
        ("quality", "5,120 requests from verified search engines and 288 exempt requests."),
        ("quality", "critical_sessions needs the cookie, which is not in the format combined"),
        ("quality", "12 lines: not in this file's format logs/access.log, line 7 - - ["),
        ("quality", "logs/error.log – an error log"),
    ]:
        assert expected in " ".join(page.inner_text(f"#{section}").split())


def test_the_example_exemption_is_a_valid_rule(show):
    example = show(full_report()).text_content("#exemptions pre")

    assert RuleSet(**yaml.safe_load(example)).exemptions[0].ranges == ("192.0.2.7/32",)


def test_so_is_the_example_for_crawlers(show):
    example = show(full_report()).text_content("#crawlers pre")

    assert len(RuleSet(**yaml.safe_load(example)).policies) == 2


def test_traffic_that_was_not_judged_is_not_called_allowed(show):
    report = full_report()
    for bucket in report.timeline:
        bucket.unjudged = bucket.allowed

    assert show(report).locator(".key").all_inner_texts() == [
        "Would have been stopped",
        "Not judged",
    ]


def test_no_request_is_quoted_when_masking_failed(tmp_path):
    source = SourceProfile(source="a.log", format="combined", lines=1, kept=1, unmasked=1)
    report = full_report(quality=check([source], tmp_path))
    report.rejects[0].text = report.pages[0].path = "/?phone=13800000000"
    report.suggestions[0].user_agent = "13800000000"
    samples = report.offenders[0].samples
    samples[0] = samples[0].model_copy(update={"target": "13800000000"})

    assert "13800000000" not in render_report(report)


def visit_both(show, folder, text):
    """The report and then, by its link, Data Docs that were written elsewhere and moved."""
    quality = check([SourceProfile(source=text, format=text, lines=1, future=1)], folder / "draft")
    (folder / "draft").rename(folder / "quality")
    page = show(full_report(text, quality=quality))
    yield page
    page.click("#gate >> text=Data Docs")
    page.wait_for_url("**/quality/index.html")
    yield page


@pytest.mark.parametrize("text", HOSTILE)
def test_log_text_stays_text_and_nothing_is_requested(show, browser_page, tmp_path, text):
    requests, complaints = [], []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.on("console", lambda message: complaints.append(message.text))

    for page in visit_both(show, tmp_path, text):
        assert text in page.locator(".log").all_inner_texts()
        assert page.locator("script, body :is(img, link, style)").count() == 0
        links = page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
        files = {link for link in links if not link.startswith("#")}
        assert files <= {"decisions.csv", "summary.json", "quality/index.html"}

    assert requests == [(tmp_path / p).as_uri() for p in ("report.html", "quality/index.html")]
    assert complaints == []


def test_the_security_policy_stops_a_script_that_got_in(browser_page, tmp_path):
    html = render_report(empty_report()).replace("<main>", f"<main>{HOSTILE[1]}")
    (tmp_path / "page.html").write_text(html, encoding="utf-8")

    browser_page.goto((tmp_path / "page.html").as_uri())

    assert browser_page.locator("script").count() == 1
    assert browser_page.title() == "Crawlwall · Scan report"


def test_invisible_characters_are_spelt_out(show, tmp_path):
    for page in visit_both(show, tmp_path, "a\x1b[2J\u202e\x00\nb"):
        shown = page.text_content("body")
        assert r"a\x1b[2J\u202e\x00\nb" in shown
        assert not {"\x1b", "\u202e"} & set(shown)


@pytest.mark.parametrize("width", [340, 1200])
def test_huge_values_are_cut_and_never_widen_the_page(show, browser_page, tmp_path, width):
    browser_page.set_viewport_size({"width": width, "height": 800})

    for page in visit_both(show, tmp_path, "W" * 130_000):
        page.eval_on_selector_all("details", "all => all.forEach(d => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert "W" * 400 not in page.text_content("body")
