"""Findings as Python values, for the ledger, each with some of the requests behind it."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from crawlwall.detection.panes import key_of
from crawlwall.model.findings import Finding, Sample
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet

SAMPLES = 5
LONGEST_SAMPLED_TEXT = 300
_MOST_SITES = 10_000


def collected(findings: DataFrame) -> list[Finding]:
    # Arrow keeps times in UTC, where rows would come in the machine's zone.
    return [Finding(**row) for row in findings.toArrow().to_pylist()]


def clients_by_site(requests: DataFrame) -> dict[str, int]:
    """About how many each of the busiest sites had, for the ledger's breaker."""
    counts = requests.groupBy("site").agg(F.approx_count_distinct("client_key").alias("n"))
    return {row.site: row.n for row in counts.orderBy(F.desc("n")).take(_MOST_SITES)}


def with_samples(findings: Sequence[Finding], requests: DataFrame, rules: RuleSet) -> list[Finding]:
    """Give each finding the last requests in its window up to the moment it was found.

    Also counts the clients that sent them, since a network's decision stops them all.
    """
    clients: dict[int, int] = {}
    samples: defaultdict[int, list[Sample]] = defaultdict(list)
    for scope in {finding.scope for finding in findings}:
        wanted = [
            {"n": n, "site": f.site, "key": f.key, "start": f.window_start, "end": f.window_end}
            | {"found": f.found_at}
            for n, f in enumerate(findings)
            if f.scope is scope
        ]
        spans = F.broadcast(requests.sparkSession.createDataFrame(pa.Table.from_pylist(wanted)))
        behind = (
            requests.withColumn("key", key_of(scope, rules))
            .join(spans, ["site", "key"], "inner")
            .where("time >= start and time < `end` and time <= found")
        )
        place = F.row_number().over(Window.partitionBy("n").orderBy(F.desc("time")))
        texts = (
            F.substring(name, 1, LONGEST_SAMPLED_TEXT).alias(name)
            for name in ("method", "target", "user_agent")
        )
        senders = F.approx_count_distinct("client_key").over(Window.partitionBy("n"))
        senders = F.lit(1) if scope is Scope.CLIENT else senders
        last = behind.select(
            "n", "time", "status", *texts, place.alias("place"), senders.alias("clients")
        )
        for row in last.where(F.col("place") <= SAMPLES).drop("place").toArrow().to_pylist():
            n = row.pop("n")
            clients[n] = row.pop("clients")
            samples[n].append(Sample(**row))
    return [
        finding.model_copy(
            update={
                "samples": tuple(sorted(samples[n], key=lambda s: s.time)),
                "clients": clients.get(n),
            }
        )
        for n, finding in enumerate(findings)
    ]
