"""Every format beside combined, on the same number of bytes."""

from collections.abc import Iterator

from benchmarks.bench import FULL_SIZE, Bench, Log, Run
from benchmarks.table import Row
from crawlwall_cli.simulator import FORMATS

BYTES = 500_000_000
NGINX_COMBINED = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
    '"$http_referer" "$http_user_agent"'
)


def run(bench: Bench) -> Iterator[Row]:
    combined = bench.scan(_log(bench, "combined"))
    yield Row("format combined", combined)
    for name in FORMATS:
        if name != "combined":
            yield _row(f"format {name}", bench.scan(_log(bench, name)), combined)
    yield _row("`--log-format`", bench.scan(combined.log, "--log-format", NGINX_COMBINED), combined)


def _log(bench: Bench, name: str) -> Log:
    sample = bench.log(20_000, name)
    size = BYTES * bench.lines / FULL_SIZE
    return bench.log(max(1, round(size * sample.lines / sample.size)), name)


def _row(name: str, run: Run, combined: Run) -> Row:
    ratio = run.bytes_a_second / combined.bytes_a_second
    return Row(name, run, ratio, "combined's MB/s", at_least=0.5)
