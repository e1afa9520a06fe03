"""What holds for all formats alike."""

import random
from datetime import UTC, datetime

import polars as pl
import pytest

from crawlwall.cleaning.clean import CLEANED, clean
from crawlwall.cleaning.profile import Census
from crawlwall.detection.evidence import with_evidence
from crawlwall.logs.bridge import as_table
from crawlwall.logs.packed import as_blob, unpacked
from crawlwall.logs.parse import parse
from crawlwall.logs.reader import plan
from crawlwall.logs.survey import Survey
from crawlwall.model.lines import Reason
from crawlwall.rules.files import load_preset
from crawlwall_cli.simulator import FORMATS, requests, write_log
from tests.logs.saved import outcome, parsed, save, surveyed
from tests.rows import KEY, START

LINES, SEED = 600, 3
OWN_FORMAT = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
    '"$http_referer" "$http_user_agent"'
)
RECOGNISED_AS = {"vhost": "combined", "w3c": "iis", "nginx-json": "json"}
PIECES = [
    *"\"\\ \t\r\0{}[]:,%+#-?/$.'",
    *("\\x", "\\xFF", "\\u", "\\ud800", "%E4", "%zz", "#CS#", '""', "\u2028", "中", "😀", "null"),
    *("9" * 30, "1e999999999", "-2147483649", "[" * 2000, '{"a":' * 2000, '" ' * 9000),
]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    for name in FORMATS:
        write_log(folder / name, LINES, SEED, name)
    write_log(folder / "own", LINES, SEED, "combined")
    return {name: folder / name for name in (*FORMATS, "own")}


def damaged(lines, chance):
    for _ in range(3000):
        line = chance.choice(lines)
        for _ in range(chance.randint(1, 4)):
            start = chance.randrange(len(line) + 1)
            end = start + chance.choice([0, 0, 1, 3, 20, 9999])
            noise = chance.randbytes(3).replace(b"\n", b"")
            line = line[:start] + chance.choice([*PIECES, ""]).encode() + line[end:]
            line = line[:start] + noise + line[start:] if chance.random() < 0.1 else line
        yield line + b"\n"


@pytest.fixture(scope="module")
def read(logs):
    """Each simulated log, followed by damaged copies of its lines."""
    surveys = {}
    for name, path in logs.items():
        whole = path.read_bytes()
        lines = [line for line in whole.splitlines() if not line.startswith(b"#")]
        save(path, whole + b"".join(damaged(lines, random.Random(name))))
        surveys[name] = surveyed(path, log_format=OWN_FORMAT if name == "own" else None)
    rows = parsed(*surveys.values(), headers=("user-agent",))
    return {name: (found.files[0], rows[name]) for name, found in surveys.items()}


@pytest.mark.parametrize("name", [*FORMATS, "own"])
def test_every_format_gives_the_simulated_requests(read, name):
    file, rows = read[name]
    assert file.format.name == {**RECOGNISED_AS, "own": "custom"}.get(name, name)
    rows = [row for row in rows if not row["skip"]][:LINES]
    for row, request in zip(rows, requests(LINES, SEED), strict=True):
        expected = {
            "method": request.method,
            "target": request.target,
            "protocol": request.protocol,
            "status": request.status,
            "referer": request.referer or None,
            "user_agent": request.user_agent,
            "cookie": request.cookie or None,
        }
        logged = file.format.provides & expected.keys()
        if name == "events":
            logged -= {"cookie"}  # The collector hashes them.
        time = datetime.fromtimestamp(request.time_ms // 1000, UTC)
        assert (outcome(row), row["client"]) == ("request", request.client)
        assert row["time"][:19] == f"{time:%Y-%m-%d %H:%M:%S}"
        assert logged >= {"method", "target"}
        assert {field: row[field] for field in logged} == {f: expected[f] for f in logged}


@pytest.mark.parametrize("name", [*FORMATS, "own"])
def test_any_text_is_a_request_a_reject_with_a_reason_or_skipped(read, name):
    file, rows = read[name]
    assert [row["line"] for row in rows] == list(range(1, file.lines + 1))
    outcomes = {outcome(row) for row in rows[-3000:]}
    assert {"request", Reason.UNRECOGNISED} <= outcomes <= {"request", "skipped", *Reason}
    assert all(row["skip"] is not None for row in rows)
    assert all(row["time"] and row["client"] for row in rows if outcome(row) == "request")


@pytest.mark.parametrize("name", [*FORMATS, "own"])
def test_no_damaged_line_fails_a_later_step_alone_or_among_others(read, name):
    file, _ = read[name]
    airline, proxies = load_preset("airline"), ("0.0.0.0/1",)
    rules = airline.model_copy(update={"query_fields": airline.query_fields * 2})
    lines = pl.concat(plan(Survey([file], []), 1)[0].lines())

    for some in (lines, *lines.tail(12).iter_slices(1)):
        read_lines = parse(some, file.format, trusted_proxies=proxies)
        cleaned = clean(read_lines, rules, KEY).with_columns(filtered=False)

        assert len(as_table(unpacked(as_blob(cleaned).item()), CLEANED)) == len(some)
        assert Census(START).count(cleaned)["lines"].sum() == len(some)
        assert len(with_evidence(cleaned.filter(outcome="kept"), rules)) <= len(some)
