import json
from datetime import timedelta

import polars as pl
import pyarrow as pa
import pytest

from crawlwall.cleaning.clean import clean
from crawlwall.logs.formats.events import Events
from crawlwall.logs.messages import as_messages, check_settings, learn_layouts
from crawlwall.model.errors import UsageError
from crawlwall.model.lines import MAX_LINE_BYTES, Reason
from crawlwall.model.rule_set import RuleSet
from crawlwall.settings import Settings
from crawlwall_jobs.messages import parser
from tests import rows
from tests.rows import START, column, combined, event, message

HEADERS = pa.list_(pa.struct({"key": pa.string(), "value": pa.binary()}))
WEB1 = {"host": "web1", "category": "access"}


def read(spark, messages, rules=None, **settings):
    """Each message is a value, or a value and its headers."""
    pairs = [each if isinstance(each, tuple) else (each, {}) for each in messages]
    table = pa.table(
        {
            "value": pa.array([value for value, _ in pairs], pa.binary()),
            "headers": pa.array([list(headers.items()) or None for _, headers in pairs], HEADERS),
            "topic": ["traffic"] * len(pairs),
            "partition": pa.array([0] * len(pairs), pa.int32()),
            "offset": range(len(pairs)),
            "timestamp": [START] * len(pairs),
        }
    )
    records, settings = spark.createDataFrame(table).localCheckpoint(), Settings(**settings)
    layouts = learn_layouts(records, settings)
    rules = rules or RuleSet()
    parsed = parser(layouts, rules, settings)(pl.DataFrame(as_messages(records).toArrow()))
    return clean(parsed, rules, rows.KEY).sort("line").to_dicts()


def test_one_topic_holds_events_plain_lines_and_course_messages(spark):
    nginx = {"time_iso8601": START.isoformat(), "remote_addr": "192.0.2.9", "request_uri": "/json"}
    found = read(
        spark,
        [
            event("/event"),
            combined("/plain") + "\r\n",
            message("/course"),
            json.dumps(nginx),
            ("\ufeff" + combined("/tagged"), WEB1),
            (event("/tagged-event"), WEB1),
        ],
        log_sites={"access": "shop"},
    )
    assert [(r["target"], r["source"], r["site"]) for r in found] == [
        ("/event", "traffic", "shop.example"),
        ("/plain", "traffic", "default"),
        ("/course", "traffic", "default"),
        ("/json", "traffic", "default"),
        ("/tagged", "web1/access", "shop"),
        ("/tagged-event", "web1/access", "shop.example"),
    ]
    assert set(column(found, "outcome")) == {"kept"}


def test_every_unreadable_message_is_one_reject(spark):
    found = read(
        spark,
        [
            b"\xff\xfe\x00 binary",
            event("/" + "a" * MAX_LINE_BYTES),
            event()[:-20].encode() + b"\xff",
            event(crawlwall=2),
            event(time=2**62),
            event(peer=None),
            None,
            event(user_agent="BYTES").encode().replace(b"BYTES", b"\xff"),
        ],
    )
    assert column(found, "reason") == [
        *(Reason.UNRECOGNISED, Reason.TOO_LONG, Reason.UNRECOGNISED, Reason.UNRECOGNISED),
        *(Reason.BAD_TIME, Reason.BAD_CLIENT, None, None),
    ]
    assert column(found, "outcome")[-2:] == ["skipped", "kept"]
    assert len(found[1]["text"]) < 2000


def test_a_category_can_be_given_its_format(spark):
    found = read(
        spark,
        [
            ("192.0.2.1|2026-03-02T12:00:00+00:00|/own", {"category": "own"}),
            ("/iis 192.0.2.2 2026-03-02 12:00:00", {"category": "iis"}),
            (combined(), {"category": "own"}),
        ],
        log_formats={
            "own": "$remote_addr|$time_iso8601|$request_uri",
            "iis": "#Fields: cs-uri-stem c-ip date time",
        },
    )
    assert column(found, "target") == ["/own", "/iis", None]
    assert column(found, "outcome") == ["kept", "kept", "quarantined"]


def test_a_wrong_format_setting_is_refused_by_name():
    with pytest.raises(UsageError, match="log_formats, for access"):
        check_settings(Settings(log_formats={"access": "combind"}))


def test_an_event_keeps_its_details_and_the_servers_choice_of_site():
    lines = [
        event(
            second=0.25,
            host="made-up.example",
            peer="10.0.0.1",
            forwarded="198.51.100.9",
            headers={"accept": "text/html", "accept-language": "me@example.org"},
            action="block",
            duration_ms=12,
        ),
        event(exempt=True),
    ]
    first, exempt = rows.cleaned(lines, layout=Events(), trusted_proxies=["10.0.0.0/8"])
    assert first["time"] == START + timedelta(milliseconds=250)
    assert (first["site"], first["client"]) == ("shop.example", "198.51.100.9")
    assert (first["action"], first["duration_ms"], first["shield"]) == ("block", 12, None)
    headers = json.loads(first["browser_headers"])
    assert headers["accept"] == "text/html"
    assert "@" not in headers["accept-language"]
    assert exempt["shield"] == "exempt"


def test_a_label_names_its_site_in_any_case(spark):
    rules = RuleSet(sites=({"name": "Shop", "hosts": ["www.example"]},))
    messages = [event(site="shop"), event(site="www.example"), (combined(), WEB1)]
    found = read(spark, messages, rules, log_sites={"access": "SHOP"})
    assert column(found, "site") == ["Shop"] * 3
