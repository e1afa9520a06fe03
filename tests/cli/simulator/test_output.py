import csv
import gzip
import os
import subprocess
import sys
from pathlib import Path

import pytest

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall_cli.simulator import labels_path, requests, write_log
from crawlwall_cli.simulator.visitors import KINDS


@pytest.fixture
def log(tmp_path):
    return tmp_path / "access.log"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_labels_name_each_client_of_the_log_once(log):
    write_log(log, 20_000, 4)
    with labels_path(log).open() as file:
        rows = [(row["client"], row["kind"], row["is_crawler"]) for row in csv.DictReader(file)]
    made = {(r.client, r.kind, str(KINDS[r.kind].is_crawler).lower()) for r in requests(20_000, 4)}
    assert sorted(rows) == sorted(made)
    assert {row[0] for row in rows} == {line.split()[0] for line in log.read_text().splitlines()}


def test_the_command_writes_the_same_bytes_in_any_zone(tmp_path):
    for zone in ("UTC", "America/Los_Angeles"):
        out = tmp_path / zone / "日志 [1].log.gz"
        command = [Path(sys.executable).with_name("crawlwall"), "simulate", "--out", out]
        environment = os.environ | {"TZ": zone, "PYTHONHASHSEED": str(len(zone))}
        subprocess.run([*command, "--lines", "300", "--seed", "9"], env=environment, check=True)
    assert contents(tmp_path / "UTC") == contents(out.parent)
    write_log(tmp_path / "plain", 300, 9)
    assert gzip.decompress(out.read_bytes()) == (tmp_path / "plain").read_bytes()


def test_earlier_output_is_replaced(log):
    for lines, name in ((10, "caddy"), (20, "w3c"), (30, "combined")):
        write_log(log, lines, lines, name)
    assert log.read_text().count("\n") == 30


@pytest.mark.parametrize("simulated_before", [False, True])
@pytest.mark.parametrize("name", ["access.log", "access.log.labels.csv"])
def test_a_foreign_or_edited_file_is_kept(log, name, simulated_before):
    if simulated_before:
        write_log(log, 10)
    with log.with_name(name).open("a") as file:
        file.write("mine\n")
    before = contents(log.parent)
    with pytest.raises(CrawlwallError, match=f"{name} exists"):
        write_log(log, 10)
    assert contents(log.parent) == before


def test_a_file_that_appears_during_the_run_is_kept(log):
    with pytest.raises(CrawlwallError, match="exists"):
        write_log(log, 10, advance=lambda lines: log.write_text("mine"))
    assert contents(log.parent) == {log.name: b"mine"}


def test_a_dangling_link_is_kept(log):
    log.symlink_to("elsewhere")
    with pytest.raises(CrawlwallError, match="exists"):
        write_log(log, 10)
    assert log.is_symlink()


def test_an_interrupted_run_leaves_what_was_there(log):
    def interrupt(lines):
        raise KeyboardInterrupt

    write_log(log, 10)
    before = contents(log.parent)
    with pytest.raises(KeyboardInterrupt):
        write_log(log, 1000, advance=interrupt)
    assert contents(log.parent) == before


@pytest.mark.parametrize(
    ("name", "lines", "format_name", "cause"),
    [
        ("a.log", 0, "combined", "at least 1"),
        ("a.log", 1, "xml", "combined, common"),
        ("a.log.zst", 1, "combined", r"\.gz"),
        (".", 1, "combined", "is a folder"),
    ],
)
def test_wrong_usage_names_the_cause(tmp_path, name, lines, format_name, cause):
    with pytest.raises(UsageError, match=cause):
        write_log(tmp_path / name, lines, 0, format_name)
    assert contents(tmp_path) == {}
