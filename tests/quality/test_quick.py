import subprocess
import sys

from crawlwall_quality import quick
from crawlwall_quality.gate import validated
from crawlwall_quality.judging import sources
from tests.quality.test_gate import CASES, profile, unreadable


def test_it_finds_what_great_expectations_finds():
    profiles = [profile(name, **counts) for name, (counts, _) in CASES.items()]

    result = quick.check(profiles)

    assert result.problems == validated(sources(profiles, streamed=True)).problems
    assert not any(check.passed for check in result.checks)


def test_a_few_odd_lines_alone_in_a_batch_do_not_close_the_gate():
    result = quick.check([profile(str(n), rejects=unreadable(n)) for n in (1, 5, 6)])

    assert [result.withholds(name) for name in "156"] == [False, False, True]
    assert "log_formats" in result.problems[0].message


def test_nor_does_the_rest_of_a_body_that_was_cut_in_the_batch_before():
    rest = profile(kept=1, rejects=unreadable(99)).model_copy(update={"format": "course"})

    assert quick.check([rest]).passed


def test_neither_it_nor_the_data_docs_import_anything_heavy():
    program = (
        "import sys, crawlwall_jobs.ingest, crawlwall_quality.data_docs\n"
        "assert not {'great_expectations', 'pandas', 'pyspark'} & set(sys.modules)"
    )

    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
