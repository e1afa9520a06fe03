from pathlib import Path

import pytest

from benchmarks.bench import Bench, Log, check_summary
from crawlwall.model.errors import CrawlwallError


def test_an_input_is_made_once_and_described_as_it_is_before_compression(tmp_path):
    plain = Bench(tmp_path, 50).log(50, "w3c")
    made = plain.path.stat()
    gzipped = Bench(tmp_path, 50).log(50, "w3c", gzipped=True)
    assert plain.path.stat().st_ino == made.st_ino
    assert (gzipped.lines, gzipped.size) == (plain.path.read_text().count("\n"), made.st_size)


@pytest.mark.parametrize(
    "wrong", [{"lines": 99, "kept": 56}, {"kept": 56}, {"kept": 0, "skipped": 60}]
)
def test_a_scan_that_loses_rejects_or_skips_requests_does_not_count(wrong):
    log = Log(Path("a.log"), lines=100, size=1)
    summary = {"lines": 100, "kept": 57, "filtered": 40, "skipped": 3}
    check_summary(summary, log)
    with pytest.raises(CrawlwallError, match="has 100 lines"):
        check_summary(summary | wrong, log)
