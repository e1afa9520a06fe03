"""`python -m crawlwall_jobs.warm_up` makes the caches from which Spark starts sooner.

Java records which classes a short rehearsal loads, and keeps them parsed and verified.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings, load_settings
from crawlwall_jobs.session import launch_conf, start_cache

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_MASTER = "local[2]"
_QUERY = """
    SELECT kind, sum(n) OVER (ORDER BY kind) AS total, explode(names) AS name
    FROM (
        SELECT kind, count(*) AS n, collect_set(name) AS names
        FROM requests JOIN (SELECT DISTINCT id FROM requests) USING (id) GROUP BY kind
    )
    ORDER BY total
"""


def warm_up(settings: Settings, *, connectors: bool) -> None:
    cache = start_cache(settings, connectors=connectors)
    if cache.exists():
        return
    print(f"Making {cache}, which takes about 40 s", flush=True)
    from crawlwall_jobs.jvm import own_jvm

    conf = launch_conf(settings, _MASTER, brief=True, connectors=connectors)
    with TemporaryDirectory(dir=cache.parent, prefix=".warming-") as scratch:
        made = Path(scratch, cache.name)
        conf["spark.driver.extraJavaOptions"] += f' -XX:AOTCacheOutput="{made}"'
        with own_jvm(_MASTER, conf, local=True, orderly=True) as spark:
            _rehearse(spark, Path(scratch))
            if connectors:
                _rehearse_iceberg(spark, Path(scratch))
        for outdated in cache.parent.glob(f"{cache.name.partition('.')[0]}.*.aot"):
            outdated.unlink()
        made.rename(cache)


def _rehearse(spark: SparkSession, scratch: Path) -> None:
    rows = spark.range(100).selectExpr("id", "id % 3 AS kind", "string(id) AS name", "now() AS at")
    rows = rows.mapInArrow(lambda batches: batches, rows.schema).repartition("kind")
    rows.sortWithinPartitions("at").write.parquet(str(scratch / "requests"))
    spark.read.parquet(str(scratch / "requests")).cache().createTempView("requests")
    spark.sql(_QUERY).toArrow()


def _rehearse_iceberg(spark: SparkSession, scratch: Path) -> None:
    catalog = "spark.sql.catalog.rehearsal"
    spark.conf.set(catalog, "org.apache.iceberg.spark.SparkCatalog")
    spark.conf.set(f"{catalog}.hadoop.fs.file.impl", "org.apache.hadoop.fs.LocalFileSystem")
    spark.conf.set(f"{catalog}.hadoop.fs.file.impl.disable.cache", "true")
    spark.conf.set(f"{catalog}.type", "hadoop")
    spark.conf.set(f"{catalog}.warehouse", str(scratch))
    spark.sql("CREATE TABLE rehearsal.kept PARTITIONED BY (hours(at)) AS TABLE requests")
    spark.sql("SELECT * FROM rehearsal.kept WHERE at <= now()").collect()


def main() -> None:
    try:
        settings = load_settings()
        # PySpark cannot start a second JVM in one process.
        with ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
            for job in [pool.submit(warm_up, settings, connectors=c) for c in (False, True)]:
                job.result()
    except (CrawlwallError, OSError) as error:
        sys.exit(f"cannot make Spark's start-up cache: {error}")


if __name__ == "__main__":
    main()
