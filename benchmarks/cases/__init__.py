"""The cases. Adding one is a module with `run`, and a line here."""

from collections.abc import Callable, Iterator

from benchmarks.bench import Bench
from benchmarks.cases import formats, rules, scan
from benchmarks.table import Row

CASES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "scan": scan.run,
    "formats": formats.run,
    "rules": rules.run,
}
