"""Stage three: baselines, the panes that scoring reads and, when asked for, every indicator."""

from datetime import timedelta
from functools import reduce
from multiprocessing.pool import ThreadPool

from pyspark.sql import DataFrame, SparkSession

from crawlwall.detection import measure as detection
from crawlwall.detection.baselines import learned, tallies
from crawlwall.model.policies import Scope, Window
from crawlwall.model.rule_set import enabled
from crawlwall_jobs.scan.stored import Stored
from crawlwall_jobs.scan.workspace import Workspace, asked_window
from crawlwall_jobs.tables import write_parquet

_WITHOUT_POLICIES = Window(length=timedelta(minutes=5), slide=timedelta(minutes=1))


def measure(spark: SparkSession, workspace: Workspace) -> None:
    stored, rules, options = Stored(spark, workspace), workspace.rules, workspace.plan.options
    stored.size_shuffles()
    requests = stored.traffic()
    if options.indicators or detection.needs_baselines(rules):
        stored.write("baselines", learned(tallies(requests)))
    baselines = stored.baselines()
    # Each scope reads them twice. Hashes do not compress.
    stored.write("observations", detection.observe(requests, rules, baselines), packed=False)
    by_scope = detection.measure(stored.read("observations"), rules, complete=True)
    # Planning a query takes the driver about as long as running it, so several go at once.
    with ThreadPool(len(Scope)) as pool:
        pool.map(lambda s: stored.write(f"{s}_panes", by_scope[s], packed=False), by_scope)
    if options.indicators:
        judged = {(policy.scope, policy.windows): None for policy in enabled(rules.policies)}
        wanted = judged or [(Scope.CLIENT, asked_window(options, _WITHOUT_POLICIES))]
        frames = [detection.indicators(requests, rules, *each, baselines) for each in wanted]
        values = reduce(DataFrame.union, frames)
        # Two slides over one length share some windows.
        overlap = len({(scope, window.length) for scope, window in wanted}) < len(wanted)
        write_parquet(values.distinct() if overlap else values, workspace.result / "indicators")
