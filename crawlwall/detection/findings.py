"""Findings as Python values, for the ledger, each with some of the requests behind it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, Row, Window
from pyspark.sql import functions as F

from crawlwall.detection.assets import asset_loads
from crawlwall.detection.baselines import Baselines
from crawlwall.detection.parcels import ONCE
from crawlwall.model.findings import SAMPLES, Finding, Sample
from crawlwall.model.policies import Scope

LONGEST_SAMPLED_TEXT = 300
MOST_SITES = 10_000
_MOST_SPARED = 100_000
_INSIDE = "time >= start and time < `end`"


def collected(findings: pa.Table) -> list[Finding]:
    # Arrow keeps times in UTC, where rows would come in the machine's zone.
    return [Finding(**row) for row in findings.to_pylist()]


def clients_by_site(requests: DataFrame) -> dict[str, int]:
    """About how many each of the busiest sites had, for the ledger's breaker."""
    counts = requests.groupBy("site").agg(F.approx_count_distinct("client_key").alias("n"))
    return {row.site: row.n for row in counts.orderBy(F.desc("n")).take(MOST_SITES)}


def explained(
    findings: Sequence[Finding],
    requests: DataFrame,
    observed: DataFrame,
    baselines: Baselines | None,
) -> list[Finding]:
    """Give each finding the last requests in its window up to the moment it was found.

    Also counts the clients that sent them, since a network's or group's decision stops them all,
    and names those of a group that loaded assets. `requests` have a key for each scope, and
    `observed` are their parcels.
    """
    more: defaultdict[int, dict[str, Any]] = defaultdict(lambda: {"samples": ()})
    for scope in {finding.scope for finding in findings}:
        wanted = [
            {"n": n, "site": f.site, "key": f.key, "start": f.window_start, "end": f.window_end}
            | {"found": f.found_at}
            for n, f in enumerate(findings)
            if f.scope is scope
        ]
        spans = F.broadcast(requests.sparkSession.createDataFrame(pa.Table.from_pylist(wanted)))
        behind = (
            requests.where(~F.col("filtered"))
            .withColumn("key", F.col(f"{scope}_key"))
            .join(spans, ["site", "key"], "inner")
            .where(f"{_INSIDE} and time <= found")
        )
        for row in _last_requests(behind, scope):
            about = more[row.pop("n")]
            about["clients"] = row.pop("clients")
            about["samples"] += (Sample(**row),)
        if scope is Scope.GROUP:
            groups = {finding.key for finding in findings if finding.scope is scope}
            assets = asset_loads(observed, baselines, groups)
            for n, clients in _loaders(behind, assets):
                more[n]["spared"] = tuple(clients)
    return [finding.model_copy(update=more[n]) for n, finding in enumerate(findings)]


def _last_requests(behind: DataFrame, scope: Scope) -> list[dict[str, Any]]:
    if ONCE in behind.columns:
        behind = behind.repartition("n").dropDuplicates(["n", ONCE])
    place = F.row_number().over(Window.partitionBy("n").orderBy(F.desc("time")))
    texts = (
        F.substring(name, 1, LONGEST_SAMPLED_TEXT).alias(name)
        for name in ("method", "target", "user_agent", "referer")
    )
    senders = F.approx_count_distinct("client_key").over(Window.partitionBy("n"))
    senders = F.lit(1) if scope is Scope.CLIENT else senders
    last = behind.select(
        "n", "time", "status", *texts, place.alias("place"), senders.alias("clients")
    )
    rows = last.where(F.col("place") <= SAMPLES).drop("place").toArrow().to_pylist()
    return sorted(rows, key=lambda row: row["time"])


def _loaders(behind: DataFrame, assets: DataFrame) -> list[Row]:
    members = behind.select("n", "site", "client_key", "start", "end").distinct()
    theirs = assets.join(members, ["site", "client_key"], "inner").where(_INSIDE)
    clients = F.slice(F.sort_array(F.collect_set("client_key")), 1, _MOST_SPARED)
    return theirs.groupBy("n").agg(clients).collect()
