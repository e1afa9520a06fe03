from datetime import UTC, datetime, timedelta

from pyspark.sql import functions as F

from crawlwall.lake.duplicates import HORIZON, rivals
from crawlwall.lake.tables import REQUESTS
from crawlwall.model.durations import from_micros

HOUR = 3600 * 10**6


def test_only_recent_files_that_share_a_batchs_times_are_opened(site):
    now = datetime.now(UTC)
    files = {"within": (0, now), "between": (500, now), "old": (0, now - HORIZON - timedelta(1))}
    for name, (hour, stored_at) in files.items():
        values = {"target": name, "time": from_micros(hour * HOUR), "stored_at": stored_at}
        row = site.lake.spark.range(1).select(*(F.lit(v).alias(k) for k, v in values.items()))
        before = set(site.folder.rglob("*.parquet"))
        site.lake.fitted(REQUESTS, row).writeTo(site.lake.name(REQUESTS)).append()
        if name != "within":
            (set(site.folder.rglob("*.parquet")) - before).pop().unlink()
    spans = [(n * HOUR, n * HOUR + 1) for n in (*range(100), 1000)]

    found = rivals(site.lake.read(REQUESTS), spans, now)

    assert [row.target for row in found.collect()] == ["within"]
