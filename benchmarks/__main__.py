"""Runs the cases one after another and prints a Markdown table. Exit 1 if a target is missed."""

import argparse
import signal
import sys
from pathlib import Path

from benchmarks.bench import FULL_SIZE, Bench
from benchmarks.cases import CASES
from benchmarks.table import Result, describe_machine, render
from crawlwall.model.errors import CrawlwallError


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; default all")
    parser.add_argument("--lines", type=int, default=FULL_SIZE, help="size of the large log")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"unknown case {unknown[0]!r}; use {', '.join(CASES)}")
    if arguments.lines < 1:
        parser.error("--lines must be at least 1")

    bench = Bench(Path(__file__).resolve().parent.parent / "build" / "bench", arguments.lines)
    rows: list[Result] = []
    failed = False
    for name in arguments.cases or CASES:
        try:
            for row in CASES[name](bench):
                rows.append(row)
        except (CrawlwallError, OSError) as error:
            print(f"Case {name} failed: {error}", file=sys.stderr)
            failed = True
    print(describe_machine(), render(rows), sep="\n\n")
    if bench.lines != FULL_SIZE:
        print(f"\nThe targets are set for {FULL_SIZE:,} lines; this run had {bench.lines:,}.")
    return int(failed or not all(row.met for row in rows))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
