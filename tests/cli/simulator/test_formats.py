import json
import re
import subprocess
from datetime import datetime
from urllib.parse import unquote

import pytest

from crawlwall_cli.simulator import FORMATS, requests, write_log

LINES = 1500


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name in FORMATS:
        write_log(folder / name, LINES, 3, name)
    return folder


def lines_of(path):
    return [line for line in path.read_text().splitlines() if not line.startswith("#")]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_renders_the_same_requests(logs, name):
    for line, request in zip(lines_of(logs / name), requests(LINES, 3), strict=True):
        text = unquote(line).replace(r"\u0026", "&").replace("+", " ")
        parts = [request.client, request.method, *request.target.split("?")]
        parts += [request.user_agent.replace("+", " ")] * (name != "common")
        parts += [request.referer] * (name not in ("common", "alb"))
        assert [part for part in parts if part not in text] == []


def test_a_combined_line_has_the_requests_time(logs):
    lines = lines_of(logs / "combined")
    times = [datetime.strptime(re.split(r"[][]", x)[1], "%d/%b/%Y:%H:%M:%S %z") for x in lines]
    assert [time.timestamp() for time in times] == [r.time_ms // 1000 for r in requests(LINES, 3)]


def test_combined_lines_have_a_usual_length(tmp_path):
    write_log(tmp_path / "log", 20_000)
    assert 200 < (tmp_path / "log").stat().st_size / 20_000 < 230


@pytest.mark.parametrize(("name", "separator"), [("w3c", " "), ("cloudfront", "\t")])
def test_lines_have_the_fields_that_their_header_names(logs, name, separator):
    fields = re.search("#Fields: (.*)", (logs / name).read_text())[1].split()
    assert {len(line.split(separator)) for line in lines_of(logs / name)} == {len(fields)}


def test_course_messages_carry_forms_and_cookies(logs):
    messages = [line.split("#CS#") for line in lines_of(logs / "course")]
    assert {len(message) for message in messages} == {12}
    queries = [message for message in messages if "/query.ao" in message[1]]
    assert queries
    for query in queries:
        assert "arrcity" in json.loads(unquote(query[4]).removeprefix("json=").replace("+", " "))
        assert query[10].startswith("JSESSIONID=") or "forum.example" in query[5]


@pytest.mark.parametrize(("name", "key"), [("nginx-json", "request_id"), ("events", "id")])
def test_request_ids_are_unique(logs, name, key):
    ids = {json.loads(line)[key] for line in lines_of(logs / name)}
    assert len(ids) == LINES
    assert all(re.fullmatch("[0-9a-f]{32}", value) for value in ids)


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """Each with its request, from a log that holds every kind of visitor."""
    path = tmp_path_factory.mktemp("events") / "log"
    write_log(path, 20_000, 3, "events")
    assert all(line.startswith('{"crawlwall":1,') for line in lines_of(path))
    return list(zip(map(json.loads, lines_of(path)), requests(20_000, 3), strict=True))


def test_events_leave_absent_values_out(events):
    for event, request in events:
        assert not {"", None} & {value for value in event.values() if not isinstance(value, dict)}
        found = event["time"], event.get("referer", ""), event.get("body", "")
        assert found == (request.time_ms, request.referer, request.body)


def test_events_hold_one_hash_for_each_cookie(events):
    pairs = {(request.cookie, event.get("cookie", "")) for event, request in events}
    assert len(pairs) == len(dict(pairs)) == len({hashed for _, hashed in pairs}) > 100
    shape = r"(JSESSIONID=[0-9a-f]{16}(; userId4logCookie=[0-9a-f]{16})?)?"
    assert all(re.fullmatch(shape, hashed) for _, hashed in pairs)


def test_only_browsers_send_a_browsers_headers(events):
    kinds = {request.kind for event, request in events if "sec-fetch-mode" in event["headers"]}
    others = {request.kind for event, request in events if "sec-fetch-mode" not in event["headers"]}
    assert {"shopper", "office", "app", "newsletter", "headless"} < kinds
    assert {"native-app", "git", "steady", "swarm"} < others
    assert not kinds & others


def test_an_image_without_an_extension_is_fetched_and_served_as_an_image(events):
    covers = [e for e, r in events if r.target.startswith("/cover/") and r.status == 200]
    found = {(event["headers"]["sec-fetch-dest"], event["response_type"]) for event in covers}
    assert found == {("image", "image/jpeg")}


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("combined", "COMBINED"),
        ("common", "COMMON"),
        ("vhost", "VCOMBINED"),
        ("cloudfront", "CLOUDFRONT"),
        ("alb", "AWSALB"),
        ("caddy", "CADDY"),
    ],
)
def test_goaccess_reads_the_formats_it_knows(logs, tmp_path, name, theirs):
    report = tmp_path / "report.json"
    command = ["goaccess", logs / name, f"--log-format={theirs}", "-o", report, "--no-progress"]
    subprocess.run(command, check=True, capture_output=True)
    # ALB writes an IPv6 address and its port without brackets, which GoAccess may not read.
    at_least = sum(name != "alb" or ":" not in request.client for request in requests(LINES, 3))
    assert at_least <= json.loads(report.read_text())["general"]["valid_requests"] <= LINES
