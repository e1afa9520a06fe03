from pyspark.sql import functions as F

from crawlwall.reports.timeline import MAX_BUCKETS, traffic
from tests.rows import at, request, requests_frame

YEAR = 365 * 86_400


def timeline(spark, seconds):
    frame = requests_frame(spark, [request(second) for second in seconds])
    action = F.when(F.col("time") == at(0), "block").otherwise("allow")
    return traffic(frame.withColumn("action", action), at(min(seconds)), at(max(seconds)))


def test_one_line_dated_next_year_does_not_flatten_the_rest(spark):
    line = timeline(spark, [*range(0, 86_400, 60), YEAR])

    assert (line.outside, line.stopped) == (1, 1)
    assert len(line.buckets) >= 24
    assert sum(bucket.requests for bucket in line.buckets) == 1440


def test_years_of_sparse_traffic_are_all_shown(spark):
    line = timeline(spark, range(0, 13 * YEAR, 10 * 86_400))

    assert line.outside == 0
    assert MAX_BUCKETS / 3 < len(line.buckets) <= MAX_BUCKETS
