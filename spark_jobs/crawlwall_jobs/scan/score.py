"""Stage four: findings, folded into decisions."""

from datetime import UTC, datetime

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from crawlwall.decisions.fold import decide
from crawlwall.decisions.verdicts import would_be_spared
from crawlwall.detection import score as detection
from crawlwall.detection.evidence import asset_loads
from crawlwall.detection.measure import series_by_scope
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import enabled
from crawlwall_jobs.scan.stored import Stored
from crawlwall_jobs.scan.workspace import Workspace


def score(spark: SparkSession, workspace: Workspace) -> None:
    if not workspace.quality.passed:
        raise CrawlwallError("the quality gate failed, so no decision is issued")
    stored, rules = Stored(spark, workspace), workspace.rules
    stored.size_shuffles()
    panes = {s: stored.read(f"{s}_panes") for s in series_by_scope(enabled(rules.policies))}
    times = [source.last for source in workspace.profile.sources if source.last]
    findings = detection.score(spark, panes, rules, max(times, default=datetime.now(UTC)))
    stored.write("decisions", decide(findings, rules, workspace.plan.stamp))
    decisions = stored.read("decisions")
    if Scope.GROUP in panes and not decisions.where(F.col("scope") == Scope.GROUP.value).isEmpty():
        assets = asset_loads(stored.traffic(), rules, stored.baselines())
        stored.write("spared", would_be_spared(stored.requests(), assets, decisions))
