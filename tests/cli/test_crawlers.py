import pytest

from crawlwall.model.errors import CrawlwallError
from crawlwall_cli.crawlers import crawlers


def listed(capsys, text):
    crawlers(text)
    return [line.split() for line in capsys.readouterr().out.splitlines()]


def test_crawlers_are_listed_by_category_name_or_operator(capsys):
    assert {category for _, category, _ in listed(capsys, "AI")} == {"ai"}
    assert listed(capsys, "gptbot") == [["GPTBot", "ai", "openai.com"]]
    assert ["GPTBot", "ai", "openai.com"] in listed(capsys, "openai")
    assert len(listed(capsys, "")) > 1000


def test_no_match_names_the_categories():
    with pytest.raises(CrawlwallError, match="search, ai, seo"):
        crawlers("no such crawler")
