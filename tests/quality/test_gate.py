# ruff: noqa: E501, C408
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from great_expectations.expectations.row_conditions import Column
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlwall.model.lines import VISITOR_MADE, Reason
from crawlwall.model.quality import SourceProfile
from crawlwall_quality import gate, judging
from crawlwall_quality.checks import CHECKS


def profile(source="access.log", **counts):
    """Its lines add up unless `lines` is given."""
    made = SourceProfile(source=source, format="combined", **{"lines": 0, **counts})
    total = made.kept + made.filtered + made.duplicates + made.skipped + made.quarantined
    return made.model_copy(update={"lines": counts.get("lines", total)})


def unreadable(count):
    return {Reason.UNRECOGNISED: count}


CASES = {
    "clean": (dict(kept=90, filtered=5, duplicates=3, skipped=2, sampled=50), None),
    "only blank lines": (dict(skipped=3), None),
    "a tenth unreadable": (dict(kept=400, filtered=400, duplicates=100, rejects=unreadable(100)), None),
    "over a tenth": (dict(kept=899, rejects=unreadable(101)), "lines_parsed"),
    "reasons add up": (dict(kept=9, rejects={Reason.BAD_TIME: 3, Reason.BAD_CLIENT: 3}), "lines_parsed"),
    "blank lines do not dilute": (dict(kept=10, skipped=900, rejects=unreadable(6)), "lines_parsed"),
    "five in a short file": (dict(kept=1, rejects=unreadable(5)), None),
    "nothing parsed": (dict(rejects=unreadable(1)), "lines_parsed"),
    "a tenth visitor-made": (dict(kept=900, rejects={Reason.SHIFTED: 100}), None),
    "more visitor-made": (dict(kept=899, rejects={Reason.SHIFTED: 101}), "few_visitor_made_rejects"),
    "visitors do not dilute": (
        dict(kept=899, rejects={Reason.TOO_LONG: 100, **unreadable(101)}),
        "lines_parsed",
    ),
    "the rest of cut bodies": (
        dict(kept=10, rejects={Reason.BROKEN_BODY: 1, **unreadable(500)}),
        "few_visitor_made_rejects",
    ),
    "no cut body": (dict(kept=10, rejects={Reason.BROKEN_BODY: 0, **unreadable(6)}), "lines_parsed"),
    "incomplete": (dict(kept=9, incomplete=1), "required_fields"),
    "unmasked": (dict(kept=9, sampled=9, unmasked=1), "personal_data_masked"),
    "a line lost": (dict(kept=9, lines=10), "lines_accounted"),
    "a line invented": (dict(kept=9, lines=8), "lines_accounted"),
    "future": (dict(kept=9, future=1), "no_future_times"),
    "ancient": (dict(kept=9, ancient=1), "no_ancient_times"),
}  # fmt: skip
ALARMS = {"no_future_times", "no_ancient_times", "few_visitor_made_rejects"}


@pytest.mark.parametrize(("counts", "failing"), CASES.values(), ids=CASES)
def test_a_source_fails_only_the_check_it_breaks(counts, failing, tmp_path):
    result = gate.check([profile("fine.log", kept=5), profile(**counts)], tmp_path)

    expected = [failing] if failing else []
    assert [check.name for check in result.checks if not check.passed] == expected
    assert [(p.source, p.check) for p in result.problems] == [("access.log", c) for c in expected]
    assert result.passed == (failing is None or failing in ALARMS)


def test_a_problem_gives_its_figures_and_the_fix(tmp_path):
    (problem,) = gate.check([profile(kept=8000, rejects=unreadable(2000))], tmp_path).problems

    assert "2,000 of 10,000 lines could not be read (allowed: 1,000)" in problem.message
    assert "crawlwall parse FILE" in problem.message
    assert "--log-format" in problem.message


@settings(max_examples=15)
@given(
    kept=st.integers(0, 100),
    rejects=st.dictionaries(st.sampled_from(sorted(VISITOR_MADE)), st.integers(1, 10**12)),
    body_lines=st.integers(0, 10**12),
)
def test_nothing_a_visitor_sends_closes_the_gate(kept, rejects, body_lines, tmp_path):
    if Reason.BROKEN_BODY in rejects:
        rejects |= unreadable(body_lines)

    assert gate.check([profile(kept=kept, rejects=rejects)], tmp_path).passed


def test_no_sources_is_no_problem(tmp_path):
    assert gate.check([], tmp_path).problems == []


def test_every_failing_source_among_thousands_is_named(tmp_path):
    profiles = [profile(f"{n}.log", kept=9, incomplete=n % 2) for n in range(3000)]

    result = gate.check(profiles, tmp_path)

    assert [p.source for p in result.problems] == [f"{n}.log" for n in range(1, 3000, 2)]
    assert ">2999.log</b>" in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize(
    "change",
    [
        {"expectation": "expect_nothing_of_the_kind"},
        {"arguments": {"column": "future", "misspelt": 0}},
        {"arguments": {"column": "missing", "max_value": 0}},
        {"arguments": {"column": "future", "max_value": "2020-01-01"}},
        {"arguments": {"column": "future", "max_value": 0, "row_condition": Column("lines") < 0}},
    ],
    ids=["unknown", "invalid", "no column", "raises", "skips rows"],
)
def test_even_an_alarm_that_cannot_run_closes_the_gate(change, tmp_path, monkeypatch, caplog):
    checks = [replace(c, **change) if c.name == "no_future_times" else c for c in CHECKS]
    monkeypatch.setattr(judging, "CHECKS", checks)

    result = gate.check([profile(kept=5)], tmp_path)

    assert not result.passed
    assert [c.name for c in result.checks if not c.passed] == ["no_future_times"]
    assert "could not run" in (tmp_path / "index.html").read_text()
    assert not caplog.records


def test_the_data_docs_describe_each_check_and_hold_no_path_of_their_own(tmp_path):
    gate.check([profile(kept=5)], tmp_path / "new" / "quality")

    page = (tmp_path / "new" / "quality" / "index.html").read_text()
    assert "The quality gate passed" in page
    assert "Every request has a time, a client and a site" in page
    assert "<code>incomplete</code> values must be less than or equal to" in page
    assert str(tmp_path) not in page


ALONE = """
import sys, threading
from pathlib import Path

calls = []
sys.addaudithook(lambda event, _: event in {"socket.connect", "socket.getaddrinfo"} and calls.append(event))
importer = threading.Thread(target=__import__, args=["crawlwall_quality.gate"])
importer.start()
importer.join()

from crawlwall.model.quality import SourceProfile
from crawlwall_quality.gate import check

assert not check([SourceProfile(source="a", format="b", lines=1)], Path("docs")).passed
assert not calls
assert not {"altair", "scipy.stats"} & set(sys.modules)

from great_expectations.expectations.core import expect_column_kl_divergence_to_be_less_than as kl
assert kl.stats.entropy([1]) == 0
"""


def test_a_run_is_silent_offline_and_writes_only_its_docs(tmp_path):
    env = {**os.environ, "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}

    run = subprocess.run([sys.executable, "-c", ALONE], cwd=tmp_path, env=env, capture_output=True)

    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "docs", tmp_path / "docs" / "index.html"]
