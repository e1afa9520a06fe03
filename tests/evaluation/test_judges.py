import pytest

from crawlwall.model.errors import CrawlwallError
from evaluation import judges
from evaluation.labels import Label, Labelled, Role
from evaluation.lines import parsed
from tests.rows import CLIENT, at, combined


@pytest.fixture
def replay(tmp_path):
    def run(script, lines):
        (tmp_path / "replay").write_text(f"#!/bin/sh\necho >> '{tmp_path}/runs'\n{script}\n")
        (tmp_path / "replay").chmod(0o700)
        labelled = Labelled(list(parsed(lines)), {CLIENT: Label(Role.PLANTED, "burst")})
        return judges.crowdsec(tmp_path / "replay", labelled, tmp_path / "c")

    return run


def test_a_ban_stops_later_pages_for_four_hours_and_is_worked_out_once(replay, tmp_path):
    lines = [combined(second=n) for n in (9, 10, 11, 14_409, 14_410)]
    lines += [combined("/a.css", second=11), combined(client="192.0.2.1", second=11)]
    script = f"echo '{CLIENT},{at(10)}'"

    assert replay(script, lines).pages == replay(script, lines).pages == {CLIENT: 2}
    assert replay(script, lines[:3]).pages == {CLIENT: 1}
    assert (tmp_path / "runs").read_text() == "\n\n"


def test_a_failed_replay_is_an_error_and_is_not_kept(replay, tmp_path):
    with pytest.raises(CrawlwallError, match="no package"):
        replay("echo no package >&2; exit 2", [combined()])
    assert not list(tmp_path.glob("c/*.csv"))


def test_any_verdict_but_allow_stops_a_person_and_only_pages_count_for_a_crawler(tmp_path):
    rows = [
        "client,target,action",
        "a,/,allow",
        "b,/,challenge",
        "b,/,block",
        "c,/cover/1,throttle",
    ]
    (tmp_path / "verdicts.csv").write_text("\n".join(rows))
    assert dict(judges.read_verdicts(tmp_path / "verdicts.csv").pages) == {"b": 2, "c": 0}
