"""Stage three: the panes that scoring reads and, when asked for, every indicator."""

from datetime import timedelta
from functools import reduce

from pyspark.sql import DataFrame, SparkSession

from crawlwall.detection import measure as detection
from crawlwall.model.policies import Scope, Window
from crawlwall.model.rule_set import enabled
from crawlwall_jobs.scan.stored import Stored
from crawlwall_jobs.scan.workspace import Workspace, asked_window
from crawlwall_jobs.tables import write_parquet

_WITHOUT_POLICIES = Window(length=timedelta(minutes=5), slide=timedelta(minutes=1))


def measure(spark: SparkSession, workspace: Workspace) -> None:
    stored, rules, options = Stored(spark, workspace), workspace.rules, workspace.plan.options
    stored.size_shuffles()
    requests = stored.requests()
    for scope, panes in detection.measure(requests, rules, complete=True).items():
        stored.write(f"{scope}_panes", panes, packed=False)  # Hashes do not compress.
    if options.indicators:
        judged = {(policy.scope, policy.windows): None for policy in enabled(rules.policies)}
        wanted = judged or [(Scope.CLIENT, asked_window(options, _WITHOUT_POLICIES))]
        frames = [detection.indicators(requests, rules, *each) for each in wanted]
        values = reduce(DataFrame.union, frames)
        # Two slides over one length share some windows.
        overlap = len({(scope, window.length) for scope, window in wanted}) < len(wanted)
        write_parquet(values.distinct() if overlap else values, workspace.result / "indicators")
