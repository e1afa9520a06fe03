"""The Spark session that every job runs in. Importing this module does not import Spark."""

import hashlib
import os
import pwd
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from crawlwall.jars import jar_paths, locked
from crawlwall.jars.java import java
from crawlwall.model.errors import UsageError
from crawlwall.settings import Settings
from crawlwall_jobs.cluster import check_executors, is_local

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_HEAP_PER_CORE_MB = 512

_JAVA_OPTIONS = (
    "-XX:+UseParallelGC",
    "-XX:-UsePerfData",
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+UseTransparentHugePages",
    "-XX:+UseCompactObjectHeaders",
    # Arrow cannot allocate unless Netty may use `Unsafe`.
    "--sun-misc-unsafe-memory-access=allow",
    "-Dio.netty.noUnsafe=false",
    # Loading Spark's classes would otherwise set off several full collections.
    "-XX:MetaspaceSize=256m",
    # Spark's planner runs too briefly to repay the optimising compiler; code per row soon does.
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=30000",
    "-XX:Tier4CompileThreshold=200000",
    # A brief job would get 48 MB, and stop compiling when they are full.
    "-XX:ReservedCodeCacheSize=240m",
    # Checking the bounds of each value that crosses to or from Python takes a twentieth of ingest.
    "-Darrow.enable_unsafe_memory_access=true",
    "-Darrow.enable_null_check_for_get=false",
    # Case rules and month names must not follow the machine's locale.
    "-Duser.language=en",
    "-Duser.country=US",
    "-Duser.timezone=UTC",
    "-Dfile.encoding=UTF-8",
)

_CONF = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.autoBroadcastJoinThreshold": "32m",
    "spark.sql.objectHashAggregate.sortBased.fallbackThreshold": "4096",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": "10000",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.python.unix.domain.socket.enabled": "true",
    # A socket's path has at most 107 bytes, which TMPDIR may exceed.
    "spark.python.unix.domain.socket.dir": "/tmp",
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2 * 2**20),
    # Spark runs a task on each core already.
    "spark.executorEnv.POLARS_MAX_THREADS": "1",
    # Giving memory back after each batch, only to ask for it again, takes a tenth of the time.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
    "spark.executorEnv._RJEM_MALLOC_CONF": "dirty_decay_ms:3000",
    "spark.buffer.size": str(2**20),
    "spark.hadoop.parquet.block.size": str(32 * 2**20),
    # Minimums and maximums of text cost a tenth of cleaning, and only times are worth seeking by.
    "spark.hadoop.parquet.column.statistics.enabled": "false",
    "spark.hadoop.parquet.column.statistics.enabled#time": "true",
    "spark.hadoop.parquet.size.statistics.enabled": "false",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
}
_ON_ONE_MACHINE = {
    # No checksum files among the results. Spark's client for YARN cannot do without them.
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    "spark.python.daemon.module": "crawlwall_jobs.worker",
    # Spark would open its ports, which have no login, on the machine's outer address.
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}
_ON_A_CLUSTER = {
    "spark.submit.deployMode": "client",
    # Where the number of executors is known, work is not cut up for the first few alone.
    "spark.scheduler.minRegisteredResourcesRatio": "1.0",
}


def launch_conf(
    settings: Settings, master: str, *, brief: bool = False, connectors: bool = False
) -> dict[str, str]:
    """The settings for `spark-submit`. Some cannot be changed once the JVM runs.

    A `brief` job ends before the optimising compiler would repay its share of the cores.
    With `connectors` it can use Kafka, Iceberg and MySQL. Jars are fetched if need be.
    """
    options = " ".join([*_JAVA_OPTIONS, *["-XX:TieredStopAtLevel=1"] * brief])
    driver = f"{options} -Xms{_heap_mb(settings)}m"
    if (cache := start_cache(settings, connectors=connectors)).exists():
        # Java starts without a cache that does not fit, as under another Spark's class path.
        driver += f' -XX:AOTCache="{cache}" -Xlog:aot=off'
    conf = {
        **_conf_for(master),
        "spark.driver.memory": f"{_heap_mb(settings)}m",
        "spark.driver.extraJavaOptions": driver,
        "spark.driver.extraClassPath": class_path(settings, connectors=connectors),
        "spark.executor.extraJavaOptions": options,
    }
    if connectors and not is_local(master):
        conf["spark.jars"] = ",".join(jar.as_uri() for jar in jar_paths(settings, "spark"))
    return conf


def class_path(settings: Settings, *, connectors: bool = False) -> str:
    """What comes before Spark's own jars. JDBC finds a driver only there."""
    sets = ["hadoop", *["spark"] * connectors]
    return os.pathsep.join(str(jar) for name in sets for jar in jar_paths(settings, name))


def start_cache(settings: Settings, *, connectors: bool) -> Path:
    """Where `warm_up` puts Java's ahead-of-time cache for this Java, this Spark and these jars."""
    spark = find_spec("pyspark")
    installed = (Path(java()).resolve(), Path(str(spark and spark.origin)))
    # An image's layers keep only whole seconds.
    files = [(path, int(path.stat().st_mtime)) for path in installed]
    jars = [jar.coordinates for some in locked().values() for jar in some]
    made_of = (files, jars, settings.jars_folder, _JAVA_OPTIONS)
    owner, state = (
        hashlib.sha256(repr(of).encode()).hexdigest()[:8] for of in (installed[1], made_of)
    )
    return settings.jars_folder / f"{'lake' if connectors else 'scan'}-{owner}.{state}.aot"


@contextmanager
def spark_session(
    settings: Settings,
    master: str | None = None,
    *,
    brief: bool = False,
    connectors: bool = False,
    conf: Mapping[str, str] | None = None,
    shared: Path | None = None,
) -> Iterator[SparkSession]:
    """Join the JVM of `spark-submit`, or start a silent one that ends with the block.

    `conf` overrides `launch_conf`. The setting `spark_master` is for jobs with `connectors`: the
    others read this machine's files. Executors must see the folder `shared` as the driver does.
    """
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    cores = min(os.cpu_count() or 1, max(_heap_mb(settings) // _HEAP_PER_CORE_MB, 1))
    master = master or (settings.spark_master if connectors else None) or f"local[{cores}]"
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        session = _joined(conf or {})
    else:
        from crawlwall_jobs.jvm import own_jvm

        launch = launch_conf(settings, master, brief=brief, connectors=connectors)
        session = own_jvm(master, {**launch, **(conf or {})}, local=is_local(master))
    with session as spark:
        if not is_local(spark.sparkContext.master):
            check_executors(spark.sparkContext, _to_share(settings, shared, lake=connectors))
        spark.conf.set("spark.sql.shuffle.partitions", spark.sparkContext.defaultParallelism)
        yield spark


@contextmanager
def _joined(conf: Mapping[str, str]) -> Iterator[SparkSession]:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    SparkContext._ensure_initialized()
    master = conf.get("spark.master") or SparkConf().get("spark.master", "local")
    with SparkSession.builder.config(map={**_conf_for(master), **conf}).getOrCreate() as spark:
        spark.sparkContext.setLogLevel("ERROR")
        yield spark


def _conf_for(master: str) -> dict[str, str]:
    if is_local(master):
        return _CONF | _ON_ONE_MACHINE
    # On Java 25 a thread inherits no user, so tasks would write to HDFS as the worker's own.
    try:
        user = os.environ.get("HADOOP_USER_NAME") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        raise UsageError("this process's user has no name; give one in HADOOP_USER_NAME") from None
    return _CONF | _ON_A_CLUSTER | {"spark.executorEnv.HADOOP_USER_NAME": user}


def _to_share(settings: Settings, working: Path | None, *, lake: bool) -> dict[Path, str]:
    from crawlwall.lake.catalog import location

    mount = "Mount it at that path on every worker, or"
    folders = {working: f"{mount} run on this machine"} if working else {}
    if lake and (url := location(settings)).startswith("file:"):
        folders[Path(url.removeprefix("file:"))] = f"{mount} give lake_url an hdfs:// URL"
    return folders


def _heap_mb(settings: Settings) -> int:
    given = settings.spark_memory
    megabytes = int(given[:-1]) * (1024 if given.endswith("g") else 1)
    if "spark_memory" in settings.model_fields_set:
        return megabytes
    half_of_memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 21
    return max(megabytes, min(_HEAP_PER_CORE_MB * (os.cpu_count() or 1), half_of_memory))
