"""Builders with defaults, so that a test spells out only what it is about."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import polars as pl
import pyarrow as pa

from crawlwall.cleaning.clean import CLEANED, FATE, clean
from crawlwall.decisions.verdicts import Verdicts
from crawlwall.detection.baselines import Baselines
from crawlwall.detection.observing import observe
from crawlwall.logs.bridge import as_table
from crawlwall.logs.formats import combined as combined_format
from crawlwall.logs.formats.course import Course
from crawlwall.logs.parse import parse
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.store.baselines import COLUMNS

START = datetime(2026, 3, 2, 12, tzinfo=UTC)
CLIENT = "203.0.113.7"
KEY = b"a key for the tests only"
QUERY_PAGE = "/B2C40/query/jaxb/direct/query.ao"
COURSE = Course()


def at(seconds):
    return START + timedelta(seconds=seconds)


def combined(
    target="/", *, client=CLIENT, second=0, method="GET", status=200, referer="-", agent="Firefox"
):
    time = f"{at(second):%d/%b/%Y:%H:%M:%S %z}"
    return f'{client} - - [{time}] "{method} {target} HTTP/1.1" {status} 512 "{referer}" "{agent}"'


def message(
    target=QUERY_PAGE,
    *,
    client=CLIENT,
    second=0,
    body="",
    referer="",
    agent="Firefox",
    cookie="",
    server="192.0.2.10",
    connections="3",
    iso=None,
):
    time = at(second)
    fields = [
        f"{time:%d/%b/%Y:%H:%M:%S %z}",
        f"POST {target} HTTP/1.1",
        "POST",
        "",
        body,
        referer,
        client,
        agent,
        time.isoformat() if iso is None else iso,
        server,
        cookie,
        connections,
    ]
    return "#CS#".join(field for field in fields if field is not None)


def event(target="/", *, client=CLIENT, second=0, start=START, **values):
    """As the collector writes it. A value of None is left out."""
    usual = {
        "crawlwall": 1,
        "id": uuid4().hex,
        "time": round((start.timestamp() + second) * 1000),
        "server": "web1",
        "site": "shop.example",
        "peer": client,
        "method": "GET",
        "target": target,
        "status": 200,
        "user_agent": "Firefox",
        "action": "allow",
    }
    given = {name: value for name, value in (usual | values).items() if value is not None}
    return json.dumps(given, separators=(",", ":"))


def parsed_batch(lines, layout=None, **options):
    layout = layout or combined_format.recognise(lines, "combined")[0]
    batch = pl.DataFrame({"text": lines, "line": range(1, len(lines) + 1)})
    return parse(batch.with_columns(source=pl.lit("test.log"), too_long=False), layout, **options)


def cleaned_batch(lines, rules=None, layout=None, *, key=KEY, **options):
    rules = rules or RuleSet()
    return clean(parsed_batch(lines, layout, headers=rules.secret_headers, **options), rules, key)


def cleaned_frame(spark, *arguments, **options):
    stored = pa.schema([*CLEANED, *FATE])
    return spark.createDataFrame(as_table(cleaned_batch(*arguments, **options), stored))


def dicts(frame):
    """Times come back in UTC, whatever the machine's zone."""
    return frame.toArrow().to_pylist(maps_as_pydicts="strict")


def parsed(*arguments, **options):
    return parsed_batch(*arguments, **options).to_dicts()


def cleaned(*arguments, **options):
    return cleaned_batch(*arguments, **options).to_dicts()


def column(rows, name):
    return [row[name] for row in rows]


_REQUEST = {
    "site": (pa.string(), "shop"),
    "client_key": (pa.string(), CLIENT),
    "group_key": (pa.string(), "A-B/"),
    "source": (pa.string(), "test.log"),
    "line": (pa.int64(), None),
    "filtered": (pa.bool_(), False),
    "trap": (pa.bool_(), False),
    "host": (pa.string(), None),
    "method": (pa.string(), "GET"),
    "protocol": (pa.string(), "HTTP/1.1"),
    "response_type": (pa.string(), None),
    "browser_headers": (pa.string(), None),
    "time": (pa.timestamp("us", "UTC"), START),
    "shield": (pa.string(), None),
    "action": (pa.string(), None),
    "critical": (pa.bool_(), False),
    "direct": (pa.bool_(), False),
    "known_offender": (pa.bool_(), False),
    "status": (pa.int32(), 200),
    "target": (pa.string(), "/"),
    "path": (pa.string(), "/"),
    "referer": (pa.string(), None),
    "user_agent": (pa.string(), None),
    "session": (pa.string(), None),
    "fields": (pa.map_(pa.string(), pa.string()), None),
}


def request(second=0, **values):
    """A kept request, as cleaning leaves it."""
    return (
        {name: default for name, (_, default) in _REQUEST.items()} | {"time": at(second)} | values
    )


def asset(second=0, **values):
    return request(second, filtered=True, group_key=None, target=None, path=None, **values)


def requests_table(requests):
    schema = pa.schema({name: kind for name, (kind, _) in _REQUEST.items()})
    numbered = [row | {"line": row["line"] or n} for n, row in enumerate(requests, 1)]
    return pa.Table.from_pylist(numbered, schema)


def requests_frame(spark, requests):
    return spark.createDataFrame(requests_table(requests)).localCheckpoint()


def with_verdict(requests, decisions, rules, baselines=None):
    verdicts = Verdicts(decisions.toArrow(), baselines)
    return verdicts.added_to(requests.where("not filtered"), observe(requests, rules))


def baselines_of(values):
    """From `{(site, topic, key): value}`, for all time."""
    listed = [dict(zip(COLUMNS, (*at, value), strict=True)) for at, value in values.items()]
    return Baselines(pa.Table.from_pylist(listed))
