import gzip
import re

import polars as pl
import pytest
from crawleruseragents import CRAWLER_USER_AGENTS_DATA

from crawlwall.crawlers.agents import LONGEST_READ
from crawlwall.crawlers.naming import crawlers
from crawlwall.model.crawler_list import by_word
from crawlwall.model.crawlers import RangeList
from crawlwall.model.rule_set import RuleSet
from tests.rows import CLIENT, column

WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko)"
CHROME = f"{WEBKIT} Chrome/120.0.0.0 Mobile Safari/537.36"
IPHONE = f"Mozilla/5.0 (iPhone; CPU iPhone OS 17_1 like Mac OS X) {WEBKIT} Mobile/15E148"
GOOGLEBOT = (
    f"Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X Build/MMB29P) {CHROME} "
    "(compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
)
GPTBOT = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)"
YANDEX = "Mozilla/5.0 (compatible; YandexBot/3.0; +http://yandex.com/bots)"
AHREFS = "Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)"

PHONES = ("CUBOT X30", "Cubot Note 7", "HTC Butterfly s", "Sonic", "A1 Build/AP3A.240617.008")
APPS = (
    *("Viber/20.1", "WhatsApp/2.24", "MetaIAB Facebook", "Notion/3.1", "Goodreads", "Tumblr/30"),
    *("[Pinterest/iOS]", "Snapchat/12.0", "Hatena::Bookmark", "GoPay/1.2", "Blackboard/8", "Fluid"),
    *(
        "Code/1.90.0 Electron/29",
        "Silk/120.1",
        "Sogou Mobile",
        "GSA/300",
        "DuckDuckGo/7",
        "PayPal/8",
    ),
    *(
        "YaBrowser/24.1 YandexSearch/7",
        "baiduboxapp/13",
        "NAVER(inapp; search)",
        "Daum/5",
        "mail.ru",
    ),
)
PEOPLE = [
    *(f"Mozilla/5.0 (Linux; Android 13; {phone}) {CHROME}" for phone in PHONES),
    *(f"Mozilla/5.0 (Linux; U; Android 4.1; {phone}; wv) {WEBKIT} Line/9" for phone in PHONES),
    *(f"Dalvik/2.1.0 (Linux; U; Android 13; {phone})" for phone in PHONES),
    *(f"{IPHONE} {app}" for app in APPS),
    *(f"{app} CFNetwork/1490 Darwin/23.2.0" for app in APPS),
    "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Sonic; Magellan)",
    "Opera/9.80 (Android; Opera Mini/36.2; U; en) Presto/2.12.423 Version/12.16",
    "Lynx/2.8.9rel.1 libwww-FM/2.14",
    "",
    None,
]


def named(requests, rules=None):
    """Each request is an agent, or an agent with its client's key and shield."""
    rows = [each if isinstance(each, tuple) else (each, CLIENT, None) for each in requests]
    schema = dict.fromkeys(("user_agent", "client_key", "shield"), pl.String)
    batch = pl.DataFrame(rows, schema, orient="row")
    return batch.hstack(crawlers(batch, rules or RuleSet())).to_dicts()


def test_a_crawler_has_a_name_an_operator_and_a_category():
    expected = {
        GPTBOT: ("GPTBot", "openai.com", "ai", False),
        AHREFS: ("AhrefsBot", "ahrefs.com", "seo", False),
        YANDEX: ("YandexBot", "yandex.com", "search", True),
        "Mozilla/5.0+(compatible; UptimeRobot/2.0)": (
            "UptimeRobot",
            "uptimerobot.com",
            "monitor",
            True,
        ),
        "Feedly/1.0 (like Feedfetcher-Google)": ("Feedly", "feedly.com", "feed", True),
        "TelegramBot (like Twitterbot)": ("TelegramBot", None, "preview", True),
        "Stripe/1.0 (+https://stripe.com/docs/webhooks)": ("Stripe", "stripe.com", "service", True),
        "curl/8.5.0": ("curl", None, "script", False),
        f"Mozilla/5.0 (X11; Linux) {WEBKIT} HeadlessChrome/120 Safari/537.36": (
            "HeadlessChrome",
            None,
            "automation",
            False,
        ),
        f"Mozilla/5.0 (Linux; Android 5.0) {CHROME}; Bytespider": (
            "Bytespider",
            "bytedance.com",
            "ai",
            False,
        ),
    }
    fields = ("crawler", "crawler_operator", "crawler_category", "welcome")

    rows = named(expected)

    assert {row["user_agent"]: tuple(row[name] for name in fields) for row in rows} == expected


def test_phones_and_apps_that_share_a_word_with_a_crawler_are_not_named():
    rows = named(PEOPLE)

    assert [row["user_agent"] for row in rows if row["crawler"]] == []
    assert {(row["welcome"], row["impostor"]) for row in rows} == {(False, False)}


def test_every_word_names_its_crawler_and_most_of_the_lists_examples_are_found():
    examples = [agent for entry in CRAWLER_USER_AGENTS_DATA for agent in entry["instances"]]

    names = column(named([*(f"x/1 ({w}; +http://x)" for w in by_word()), *examples]), "crawler")

    assert names[: len(by_word())] == [crawler.name for crawler in by_word().values()]
    assert names.count(None) < 0.05 * len(examples)


def test_a_search_engines_name_is_a_lie_only_far_from_its_ranges():
    refreshed = RuleSet(crawler_ranges=[RangeList(name="bingbot", ranges=["198.18.1.0/24"])])
    senders = {
        ("66.249.66.1", "search_engine"): False,
        ("66.249.200.1", None): False,
        ("2001:4860:ffff::/64", None): False,
        ("198.18.2.1", None): False,
        ("104.16.0.1", "cdn"): False,
        ("34.64.1.1", None): True,  # A cloud's customer, in one /16 with a /28 of Googlebot.
        (CLIENT, None): True,
        ("2001:db8::/64", None): True,
    }

    rows = named([(GOOGLEBOT, *sender) for sender in senders], refreshed)

    assert column(rows, "impostor") == list(senders.values())
    assert all(row["welcome"] != row["impostor"] for row in rows)
    assert (rows[-1]["crawler_treatment"], rows[-1]["crawler_label"]) == (
        "judge",
        "Googlebot (impostor)",
    )


@pytest.mark.parametrize(
    ("section", "treatments"),
    [
        (
            {"ai": "block", "seo": "throttle", "ahrefsbot": "welcome", "impostor": "challenge"},
            ["block", "welcome", "welcome", "challenge"],
        ),
        ({"search": "block", "impostor": "throttle"}, ["judge", "judge", "block", "block"]),
    ],
)
def test_a_name_overrules_its_category_and_an_impostor_gets_the_harsher(section, treatments):
    rows = named([GPTBOT, AHREFS, YANDEX, GOOGLEBOT], RuleSet(crawlers=section))

    assert column(rows, "crawler_treatment") == treatments


def test_only_the_start_of_a_hostile_agent_is_read():
    fillings = ("S ", "(", "a", "compatible;", "\n\t\f", "Spider ", "\U0001f600", " Chrome/1")
    agents = [f"{IPHONE}{filling * 60_000} GPTBot" for filling in fillings]
    just_inside = "GPTBot".rjust(LONGEST_READ)

    assert column(named([*agents, just_inside]), "crawler") == [*[None] * 8, "GPTBot"]


def test_no_browser_of_the_real_logs_is_named(public_data):
    agents = set()
    for path in (public_data / "logs").glob("*.gz"):
        with gzip.open(path, "rt", errors="replace") as log:
            agents.update(line.split('"')[5] for line in log if line.count('"') >= 6)
    machine = "(?i)bot|spider|crawl|http|@|preview|proxy|headless|phantom|nutch|google|lighthouse"
    browser = r"Mozilla/.*(Chrome|Safari|Firefox|MSIE|Opera|Trident)"

    rows = named([a for a in agents if re.match(browser, a) and not re.search(machine, a)])

    assert len(rows) > 4000
    assert {row["crawler"] for row in rows} <= {None, "ips-agent"}
