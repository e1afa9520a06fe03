"""The whole `scan` process beside GoAccess and a bare Spark session, on combined logs."""

import sys
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.table import Figure, Result, Row
from crawlwall.settings import load_settings
from crawlwall_jobs.session import class_path

SMALL = 10_000
_OF = "GoAccess's lines/s"

_BARE_SPARK = """
import sys
from pyspark.sql import SparkSession

builder = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false")
builder.config("spark.driver.extraClassPath", sys.argv[2])
for name in ("host", "bindAddress"):
    builder.config(f"spark.driver.{name}", "127.0.0.1")
with builder.getOrCreate() as spark:
    print(spark.read.text(sys.argv[1]).count())
"""


def run(bench: Bench) -> Iterator[Result]:
    large = bench.log(bench.lines)
    theirs, ours = bench.goaccess(large), bench.scan(large)
    yield Row("GoAccess", theirs)
    yield Row("scan", ours, ours.lines_a_second / theirs.lines_a_second, _OF, 3, within_gb=4)

    # GoAccess slows down as its tables grow, and Spark's start is a fixed cost.
    tenth = bench.log(max(bench.lines // 10, 1))
    theirs, less = bench.goaccess(tenth), bench.scan(tenth)
    yield Row("GoAccess", theirs)
    yield Row("scan", less, less.lines_a_second / theirs.lines_a_second, _OF)
    growth = ours.cost.seconds / less.cost.seconds
    yield Figure("scan: the time of ten times the lines", growth, "times", at_most=11)

    small = bench.log(SMALL)
    hadoop = class_path(load_settings())
    bare = bench.time(small, [sys.executable, "-c", _BARE_SPARK, small.path, hadoop])
    ours = bench.scan(small)
    yield Row("Spark, counting lines", bare)
    yield Row("scan", ours, ours.cost.seconds / bare.cost.seconds, "bare Spark's time", at_most=2)
