"""Made-up reports. A test passes only the fields it is about."""

import math
from datetime import UTC, datetime, timedelta

from crawlwall.model.lines import Reason
from crawlwall.model.quality import Check, Problem, QualityResult, SourceProfile
from crawlwall.model.summary import Bucket, Declared, Report, Summary

START = datetime(2025, 3, 4, 6, tzinfo=UTC)
AGENT = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/120.0 Safari/537.36"


def summary(**fields):
    counts = "lines kept filtered quarantined duplicates skipped decisions decided_keys stopped"
    blank = {
        **dict.fromkeys(counts.split(), 0),
        **{name: [] for name in ("sites", "servers", "sources", "passed_over")},
        "crawlwall": "0.1.0",
        "rule_set": "3f9a1c07be52",
        "first": None,
        "last": None,
        "shielded": {},
        "null_indicators": {},
        "quality": QualityResult(checks=[], problems=[]),
    }
    return Summary(**blank | fields)


def empty_report(**summary_fields):
    lists = {name: [] for name in ("timeline", "offenders", "pages", "rejects", "suggestions")}
    return Report(summary=summary(**summary_fields), bucket_seconds=1, outside_timeline=0, **lists)


def failed_gate(source="access.log", closes_gate=True):
    shared = {"closes_gate": closes_gate}
    message = "70 of 100 lines could not be read. Give `--log-format`."
    return QualityResult(
        checks=[Check(name="parsed", description="Lines can be read", passed=False, **shared)],
        problems=[Problem(source=source, check="parsed", message=message, **shared)],
    )


def buckets(count, seconds):
    """A daily wave with two bursts of crawling."""
    for n in range(count):
        stopped = 900 + n * 37 % 300 if 30 < n < 48 or 100 < n < 110 else n * 53 % 70 + 1
        people = int(900 + 500 * math.sin(n / 15) + n * 71 % 120)
        start = START + timedelta(seconds=n * seconds)
        yield Bucket(start=start, requests=people + stopped, stopped=stopped)


def full_report(text=None, **summary_fields):
    """With `text` in every place that a log or a user can fill."""
    site, source = text or "shop.example", text or "logs/access.log"
    offenders = [
        {
            "site": site,
            "scope": "client",
            "key": text or f"203.0.113.{n}",
            "requests": 14_000 // n,
            "stopped": 13_000 // n,
            "decisions": 3,
            "action": "block" if n % 2 else "throttle",
            "policy": text or "fast-crawl",
            "score": 3,
            "decided_at": START,
            "until": START + timedelta(hours=1),
            "reason": text or "1,412 different pages (limit 300) in 5m",
            "evidence": [
                {"indicator": name, "value": value, "comparison": way, "limit": 300, "weight": 1}
                for name, value, way in [
                    ("distinct_pages", 1412, "above"),
                    ("min_critical_gap_ms", 40, "below"),
                ]
            ],
            "samples": [
                {
                    "time": START - timedelta(seconds=3 - i),
                    "client": text or f"203.0.113.{n}",
                    "method": text or "GET",
                    "target": text or f"/search?from=CAN&to=PEK&page={i}",
                    "status": 200,
                    "user_agent": text or AGENT,
                    "referer": text or "https://search.example/?q=hotel",
                }
                for i in range(3)
            ],
        }
        for n in range(1, 4)
    ]
    offenders[1] |= {"scope": "network", "key": text or "198.51.100.0/24", "clients": 200}
    offenders[2] |= {"scope": "group", "key": "9A3C01F2-5B7E11/hotel", "action": "challenge"}
    offenders[2] |= {"clients": 4100, "stopped_clients": 3900}
    rejects = {Reason.UNRECOGNISED: 12}
    counts = {"lines": 400_012, "kept": 160_000, "filtered": 240_000}
    fields = {
        **counts,
        "quarantined": 12,
        "first": START,
        "last": START + timedelta(days=1),
        "sites": [site, "blog.example"],
        "decisions": 71,
        "decided_keys": 40,
        "stopped": 32_000,
        "shielded": {"search_engine": 5120, "exempt": 288},
        "crawlers": [
            dict(zip(Declared.model_fields, row, strict=True))
            for row in [
                (text or "Googlebot", text or "google.com", "search", "welcome", 5120, 3, 70, 9),
                ("GPTBot", "openai.com", "ai", "block", 0, 900, 0, 880),
                ("OAI-SearchBot", "openai.com", "ai", "judge", 0, 100, 0, 0),
                *((f"Bot{n}", None, "seo", "judge", 0, 10 - n, 0, 0) for n in range(6)),
            ]
        ],
        "null_indicators": {"critical_sessions": [text or "combined"]},
        "servers": [
            {"server": text or "192.0.2.10", "requests": 300_000, "peak_connections": 214},
            {"server": "192.0.2.11", "requests": 100_000, "peak_connections": None},
        ],
        "sources": [
            SourceProfile(source=source, format=text or "combined", rejects=rejects, **counts)
        ],
        "passed_over": [{"path": text or "logs/error.log", "cause": text or "an error log"}],
    }
    return Report(
        summary=summary(**fields | summary_fields),
        bucket_seconds=600,
        timeline=list(buckets(144, 600)),
        outside_timeline=2,
        offenders=offenders,
        pages=[
            {"site": site, "path": text or path, "requests": 50_000 // n, "stopped": 20_000 // n**2}
            for n, path in enumerate(["/search", "/flights/can-pek", "/"], 1)
        ],
        rejects=[
            {"source": source, "line": 7, "reason": Reason.UNRECOGNISED, "text": text or "- - ["}
        ],
        suggestions=[
            {
                "site": site,
                "client": text or "198.51.100.9",
                "user_agent": text or "UptimeRobot/2.0",
                "requests": 1440,
                "why": text or "It asks for one page at a steady pace, like an uptime monitor.",
            }
        ],
    )
