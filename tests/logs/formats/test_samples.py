"""Other projects' samples, held to what those projects expect of them."""

import json
import re
from collections import defaultdict
from datetime import datetime

import pytest

from crawlwall.model.lines import Reason
from tests.logs.saved import outcome, parsed, part, surveyed

FILEBEAT = [
    *(f"apache/{n}" for n in ("darwin-2.4.23", "ssl-request", "test", "test-vhost")),
    "apache/ubuntu-2.2.22",
    *(f"nginx/{n}" for n in ("access", "ingress", "test", "test-with-host")),
    *(f"iis/{n}" for n in ("test", "test-ipv6zone")),
]
CROWDSEC = ["aws-alb-logs", "aws-cloudfront-logs", "caddy-logs", "traefik_json"]


@pytest.fixture(scope="module")
def read(public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for path in public_data.glob("formats/*/*.log"):
        (folder / f"{path.parent.name}-{path.name}").symlink_to(path)
    by_name = parsed(surveyed(*folder.iterdir()))
    return {name.replace("-", "/", 1).removesuffix(".log"): rows for name, rows in by_name.items()}


def given(value):
    return None if value in ("-", "") else value


def test_every_sample_is_checked(read):
    assert read.keys() == {*FILEBEAT, *(f"others/{name}" for name in CROWDSEC)}


@pytest.mark.parametrize("name", FILEBEAT)
def test_a_filebeat_sample_gives_its_fields(read, public_data, name):
    events = json.loads((public_data / f"formats/{name}.log-expected.json").read_text())
    rows = [row for row in read[name] if not row["skip"]]
    for row, event in zip(rows, events, strict=True):
        time = datetime.fromisoformat(event["@timestamp"])
        target = event.get("url.original") or event.get("url.path")
        if query := given(event.get("url.query")):
            target += f"?{query}"
        # Filebeat lowers some methods; they are case-sensitive, so we keep them.
        method = event.get("http.request.method")
        if method and not name.endswith("ingress"):
            method = method.upper()
        expected = {
            "outcome": "request",
            "time": f"{time:%Y-%m-%d %H:%M:%S}",
            "method": method,
            "target": target,
            "status": event.get("http.response.status_code"),
            "referer": given(event.get("http.request.referrer")),
            "user_agent": given(event.get("user_agent.original")),
        }
        if chain := next((v for k, v in event.items() if k.endswith("remote_ip_list")), None):
            # Filebeat believes the first public address. With no trusted proxy, ours is the peer.
            expected["client"] = chain[-1]
        elif "source.address" in event:
            # A zone is no part of an address.
            expected["client"] = event["source.address"].partition("%")[0]
        assert part(row, expected) == expected


def crowdsec_events(path):
    events = defaultdict(dict)
    stage = r'^results\["s02-enrich"\]\["crowdsecurity/dateparse-enrich"\]'
    pattern = rf'{stage}\[(\d+)\]\.Evt\.(?:Meta|Parsed|Enriched)\["(\w+)"\] == (".*")$'
    for number, key, value in re.findall(pattern, path.read_text(), re.MULTILINE):
        events[number][key] = json.loads(value, strict=False)
    return list(events.values())


@pytest.mark.parametrize("name", CROWDSEC)
def test_a_crowdsec_sample_gives_its_fields(read, public_data, name):
    events = crowdsec_events(public_data / f"formats/others/{name}.log-expected.txt")
    rows = [row for row in read[f"others/{name}"] if outcome(row) == "request"]
    for row, event in zip(rows, events, strict=True):
        # CrowdSec drops the fraction of some times, so whole seconds are compared.
        # It dates an ALB line by `request_creation_time`. We take the line's own `time`, which
        # classic balancers log too, and which stands before anything that a visitor wrote.
        logged = event["time" if name == "aws-alb-logs" else "MarshaledTime"]
        time = datetime.fromisoformat(logged).replace(microsecond=0)
        assert datetime.fromisoformat(row["time"][:19] + "Z") == time
        expected = {
            "client": event["source_ip"],
            "method": event["http_verb"],
            "target": event["http_path"],
            "status": int(event["http_status"]),
            "user_agent": given(event.get("http_user_agent")),
        }
        if (name, row["line"]) == ("traefik_json", 7):
            # CrowdSec believes Traefik's forwarded chain. With no trusted proxy, ours is the peer.
            expected["client"] = "172.71.122.85"
        assert part(row, expected) == expected


def test_lines_that_crowdsec_drops_are_accounted_for(read):
    assert outcome(read["others/caddy-logs"][10]) == "skipped"  # Caddy's own debug message.
    assert outcome(read["others/traefik_json"][5]) == Reason.UNRECOGNISED  # A plugin's plain text.
