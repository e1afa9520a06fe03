"""The default rules beside the same with 500 more filters and tags and 300,000 exempt ranges."""

import subprocess
from collections.abc import Iterator

import yaml

from benchmarks.bench import CRAWLWALL, Bench
from benchmarks.many_rules import enlarged
from benchmarks.table import Row
from crawlwall.model.errors import CrawlwallError


def run(bench: Bench) -> Iterator[Row]:
    command = [str(CRAWLWALL), "rules", "export", "--preset", "web"]
    export = subprocess.run(command, env=bench.environment, capture_output=True, text=True)
    if export.returncode:
        raise CrawlwallError(f"the web preset cannot be exported: {export.stderr}")
    path = bench.folder / "many-rules.yaml"
    rules = enlarged(yaml.safe_load(export.stdout))
    path.write_text(yaml.dump(rules, Dumper=yaml.CSafeDumper, sort_keys=False), "utf-8")

    log = bench.log(bench.lines)
    default, many = bench.scan(log), bench.scan(log, "--rules", path)
    yield Row("default rules", default)
    ratio = many.cost.seconds / default.cost.seconds
    yield Row("500 rules, 300,000 ranges", many, ratio, "the default's time", at_most=2)
