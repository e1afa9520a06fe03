"""Every shipped pattern and limit has a case that fires and one that just does not."""

import json
from urllib.parse import quote_plus

import pytest

from crawlwall.detection.observing import observe
from crawlwall.detection.score import score
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.files import load_preset, preset_names
from tests import rows
from tests.rows import QUERY_PAGE, combined, message

WEB, AIRLINE = load_preset("web"), load_preset("airline")
PATTERN_CASES = {
    "web": {
        "styles-and-scripts": ("GET /a.JS?v=2", "GET /a.json"),
        "images": ("GET /a/b.jpeg", "GET /find?q=a.jpeg"),
        "fonts": ("GET /a.woff2", "GET /woff2"),
        "media": ("GET /film/12.m4s", "GET /film/12.m4s/reviews"),
        "framework-assets": ("GET /_next/image?url=a", "GET /_next/data/1/a.json"),
        "hidden-link": ("GET /crawlwall-trap/a", "GET /crawlwall-traps"),
        "product": ("GET /en/products/7", "GET /production"),
        "checkout": ("POST /checkout", "GET /checkout"),
        "paid": ("GET /checkout/order-received/7", "GET /thanks"),
        "sign-in": ("POST //xmlrpc.php", "GET /xmlrpc.php"),
    },
    "airline": {
        "pages": ("GET /select.html?t=S", "POST /book.ao?next=a.html"),
        "styles-and-scripts": ("GET /a.css", "GET /a.jsp"),
        "images-and-fonts": ("GET /a.jpg", "GET /a.jpg.ao"),
        "fare-query": (f"POST {QUERY_PAGE};jsessionid=1", "POST /B2C40/query/jaxb/direct/queryXao"),
    },
}


@pytest.mark.parametrize("preset", preset_names())
def test_each_filter_critical_page_and_trap(preset):
    rules, cases = load_preset(preset), PATTERN_CASES[preset]
    patterns = rules.filters + rules.critical_pages + rules.traps + rules.tags * (preset == "web")
    as_tags = [dict(rule) | {"group": rule.name, "value": "hit"} for rule in patterns]
    requests = [request.split() for pair in cases.values() for request in pair]

    found = rows.cleaned([combined(t, method=m) for m, t in requests], RuleSet(tags=as_tags))

    assert set(cases) == {rule.name for rule in patterns}
    assert [list(row["tags"]) for row in found] == [hit for name in cases for hit in ([name], [])]


def test_each_airline_tag():
    def dated(*dates):
        return message("/", referer="http://air.example/select.html?d=" + "&d=".join(dates))

    cases = {
        message(QUERY_PAGE): {"flight": "domestic", "step": "query"},
        message("/B2C40/book/jaxb/international/book.ao"): {
            "flight": "international",
            "step": "booking",
        },
        message("/passenger.html"): {"step": "passenger"},
        message("/pay.html"): {"step": "payment"},
        message("/paypal.html"): {},
        message("/B2C40/querying/jaxb/winter/a.ao"): {"flight": "domestic"},
        message("/B2C40/notebook/jax/a.ao"): {},
        dated("2019-06-01"): {"travel": "one-way"},
        dated("2019-06-01", "2019-06-09"): {"travel": "round-trip"},
        dated("2019-6-01"): {},
        dated(*["2019-06-01"] * 3): {},
    }

    found = rows.cleaned(list(cases), AIRLINE, rows.COURSE)

    assert rows.column(found, "tags") == list(cases.values())
    assert {tag.value for tag in AIRLINE.tags} == {
        v for tags in cases.values() for v in tags.values()
    }


def test_each_airline_extractor():
    def spellings(values):
        form = "&".join(f"{name}={value}" for name, value in values.items())
        elements = "".join(f"<{name}>{value}</{name}>" for name, value in values.items())
        return [
            message(body=f"json={quote_plus(json.dumps(values))}"),
            message(body=form),
            message(body=json.dumps(values)),
            message(body=f"<query>{elements}</query>"),
            message(f"{QUERY_PAGE}?{form}"),
        ]

    trip = {"depcity": "CAN", "arrcity": "PEK", "flightdate": "20190601"}
    booking = {"flightno": "CZ3101", "mobile": "13800138000"}
    hits = [*spellings(trip), message("/q.ao?c1=CAN&c2=PEK&d1=20190601")]
    misses = spellings({f"x{name}": value for name, value in (trip | booking).items()})
    misses.append(message("/q.ao?c11=CAN&xc2=PEK&d2=20190601"))

    *found, booked = rows.cleaned(hits + misses + spellings(booking)[:1], AIRLINE, rows.COURSE)

    expected = {"origin": "CAN", "destination": "PEK", "date": "20190601"}
    assert rows.column(found, "fields") == [expected] * len(hits) + [{}] * len(misses)
    assert booked["fields"]["flight_number"] == "CZ3101"
    assert booked["fields"]["contact"].startswith("~")


def traffic(rule, fires, site):
    """The least traffic that makes a rule hit, or just short of that."""
    if rule.indicator == "min_critical_gap_ms":
        return [rows.request(s, site=site, critical=True) for s in (0, (rule.below - fires) / 1000)]
    count = rule.above + fires + (rule.indicator == "short_critical_gaps")
    return [
        rows.request(
            n / count,
            site=site,
            critical=True,
            direct=True,
            status=404,
            fields={"origin": str(n)},
            **dict.fromkeys(("target", "path", "referer", "user_agent", "session"), str(n)),
        )
        for n in range(count)
    ]


def findings_of(requests, rules, now):
    return rows.dicts(score(observe(requests, rules), rules, rows.at(now)))


@pytest.mark.parametrize("preset", preset_names())
def test_each_rule_on_volume_at_its_limit(spark, preset):
    rules, alone, requests = load_preset(preset), [], []
    for policy in (policy for policy in rules.policies if not policy.waits):
        for rule in policy.rules:
            name = f"{policy.name}.{rule.indicator}"
            sites = (f"{name}.fires", f"{name}.not")
            changes = {"name": name, "rules": (rule,), "threshold": 1, "sites": sites}
            alone.append(policy.model_copy(update=changes))
            requests += traffic(rule, True, sites[0]) + traffic(rule, False, sites[1])
    rules = rules.model_copy(update={"policies": tuple(alone)})

    findings = findings_of(rows.requests_frame(spark, requests), rules, 1)

    assert set(rows.column(findings, "site")) == {policy.sites[0] for policy in alone}


def found_clients(spark, lines, rules, layout=None):
    cleaned = rows.cleaned_frame(spark, lines, rules, layout).localCheckpoint()
    requests = cleaned.withColumn("filtered", cleaned["outcome"] == "filtered")
    return {(row["key"], row["policy"]) for row in findings_of(requests, rules, 7200)}


def test_airline_needs_more_than_one_mild_sign(spark):
    def queries(client, count, pause, routes):
        return [
            message(f"{QUERY_PAGE}?c1=CAN&c2={n % routes}", client=client, second=n * pause)
            for n in range(count)
        ]

    lines = queries("203.0.113.1", 40, 1, 1) + queries("203.0.113.2", 40, 1, 40)

    assert found_clients(spark, lines, AIRLINE, rows.COURSE) == {("203.0.113.2", "fare-scraping")}
