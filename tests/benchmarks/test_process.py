import sys

import pytest

from benchmarks.process import measure
from crawlwall.model.errors import CrawlwallError

HOLD = "import time; held = b'x' * 100_000_000; time.sleep(1.5)"


def test_memory_is_summed_over_the_process_tree():
    start_two = (
        "import subprocess, sys\n"
        f"for child in [subprocess.Popen([sys.executable, '-c', {HOLD!r}]) for _ in range(2)]:\n"
        "    child.wait()"
    )
    assert 200e6 < measure([sys.executable, "-c", start_two]).peak_bytes < 300e6


def test_a_failed_command_gives_its_output_and_no_figure():
    with pytest.raises(CrawlwallError, match="exited with 1:\nno disk"):
        measure([sys.executable, "-c", "raise SystemExit('no disk')"])
