import psutil

from crawlwall.settings import Settings
from crawlwall_jobs.session import launch_conf, start_cache


def test_spark_starts_from_the_cache_that_setup_made(spark):
    mapped = psutil.Process(spark.sparkContext._gateway.proc.pid).memory_maps()
    assert str(start_cache(Settings(), connectors=True)) in {each.path for each in mapped}


def test_without_a_cache_none_is_named(tmp_path):
    for jar in Settings().jars_folder.glob("hadoop-client-*.jar"):
        (tmp_path / jar.name).symlink_to(jar)
    conf = launch_conf(Settings(jars_folder=tmp_path), "local")
    assert "AOTCache" not in conf["spark.driver.extraJavaOptions"]
