"""The whole `scan` process beside GoAccess, on combined logs."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.table import Row

SMALL = 10_000
_OF = "GoAccess's lines/s"


def run(bench: Bench) -> Iterator[Row]:
    large = bench.log(bench.lines)
    theirs, ours = bench.goaccess(large), bench.scan(large)
    yield Row("GoAccess", theirs)
    ratio = ours.lines_a_second / theirs.lines_a_second
    yield Row("scan", ours, ratio, _OF, at_least=2, within_gb=4)

    gzipped = bench.scan(bench.log(bench.lines, gzipped=True))
    yield Row("scan, gzip", gzipped, gzipped.lines_a_second / ours.lines_a_second, "plain lines/s")

    # GoAccess slows down as its tables grow, and Spark's start is a fixed cost.
    for lines in sorted({max(bench.lines // 10, 1), SMALL}, reverse=True):
        log = bench.log(lines)
        theirs, ours = bench.goaccess(log), bench.scan(log)
        yield Row("GoAccess", theirs)
        yield Row("scan", ours, ours.lines_a_second / theirs.lines_a_second, _OF)
