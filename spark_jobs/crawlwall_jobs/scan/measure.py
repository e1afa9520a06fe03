"""Stage three: what scoring reads, baselines and, when asked for, every indicator."""

from datetime import timedelta

from pyspark.sql import SparkSession

from crawlwall.detection.baselines import learned, needs_baselines
from crawlwall.detection.measure import indicators
from crawlwall.detection.tallies import tallies
from crawlwall.model.policies import Scope, Window
from crawlwall.model.rule_set import enabled
from crawlwall_jobs.scan.stored import Stored
from crawlwall_jobs.scan.workspace import Workspace, asked_window
from crawlwall_jobs.tables import write_parquet

_WITHOUT_POLICIES = Window(length=timedelta(minutes=5), slide=timedelta(minutes=1))


def measure(spark: SparkSession, workspace: Workspace) -> None:
    stored, rules, options = Stored(spark, workspace), workspace.rules, workspace.plan.options
    stored.size_shuffles()
    stored.write_observations()
    if options.indicators or needs_baselines(rules):
        stored.write_baselines(learned(tallies(stored.read("observations"))))
    if options.indicators:
        judged = {(policy.scope, policy.windows): None for policy in enabled(rules.policies)}
        wanted = judged or [(Scope.CLIENT, asked_window(options, _WITHOUT_POLICIES))]
        values = indicators(stored.traffic(), rules, wanted, stored.baselines())
        # Two slides over one length share some windows.
        overlap = len({(scope, window.length) for scope, window in wanted}) < len(wanted)
        write_parquet(values.distinct() if overlap else values, workspace.result / "indicators")
