"""The batch functions, unchanged, in the loop of a live job."""

import random

from pyspark.sql import functions as F

from crawlwall.cleaning.clean import clean
from crawlwall.cleaning.masking import key_frame
from crawlwall.detection.measure import measure, series_by_scope
from crawlwall.detection.panes import KEY, merge_panes
from crawlwall.detection.score import score
from crawlwall.logs.parse import parse
from crawlwall.model.policies import Scope
from crawlwall.rules.files import load_preset
from tests import rows


def identity(finding):
    return finding["policy"], finding["key"], finding["window_start"]


def test_batch_boundaries_and_disorder_change_no_finding(spark, tmp_path):
    rules, now, shuffler = load_preset("airline"), rows.at(400), random.Random(7)
    lines = [
        rows.message(f"{rows.QUERY_PAGE}?c1=CAN&c2={second}", client=client, second=second)
        for client, pause in (("203.0.113.7", 1), ("2001:db8::1", 2), ("198.51.100.9", 30))
        for second in range(0, 400, pause)
    ]
    arrivals = sorted(lines, key=lambda line: (line[12:17], shuffler.random()))
    for n in range(3):
        (tmp_path / f"{n}.log").write_text("\n".join(arrivals[n * 210 : (n + 1) * 210]))
    key, series = key_frame(spark, rows.KEY), series_by_scope(rules.policies)
    retained, latest, batches = {}, {}, []

    def on_batch(batch, number):
        cleaned = clean(parse(batch, rows.COURSE), rules, key).localCheckpoint()
        fresh = measure(cleaned.where("outcome = 'kept'"), rules)
        for scope, panes in fresh.items():
            pieces = retained[scope].union(panes) if scope in retained else panes
            retained[scope] = merge_panes(pieces, series[scope]).localCheckpoint()
        touched = retained[Scope.CLIENT].join(fresh[Scope.CLIENT], list(KEY), "left_semi")
        findings = rows.dicts(score(spark, retained | {Scope.CLIENT: touched}, rules, now))
        latest.update({identity(finding): finding for finding in findings})
        batches.append(len(findings))

    stream = spark.readStream.option("maxFilesPerTrigger", 1).text(str(tmp_path / "*.log"))
    stream = stream.select(
        F.lit("stream").alias("source"),
        F.lit(0).alias("line"),
        F.col("value").alias("text"),
        F.lit(False).alias("too_long"),
    )
    writer = stream.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
    writer.foreachBatch(on_batch).trigger(availableNow=True).start().awaitTermination()

    kept = rows.cleaned_frame(spark, lines, rules, rows.COURSE).localCheckpoint()
    whole = rows.dicts(score(spark, measure(kept, rules, complete=True), rules, now))
    assert len(batches) == 3
    assert batches[0] > 0
    assert {finding["key"] for finding in whole} == {"203.0.113.7", "2001:db8::/64"}
    assert latest == {identity(finding): finding for finding in whole}
