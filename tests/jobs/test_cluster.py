"""What needs no second machine. `make cluster` runs the rest."""

import pytest
from py4j.protocol import Py4JJavaError
from pydantic import ValidationError
from pyspark.errors import PySparkException

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings
from crawlwall_jobs import cluster
from crawlwall_jobs.session import launch_conf


def test_executors_need_the_drivers_version(spark, tmp_path, monkeypatch):
    cluster.check_executors(spark.sparkContext, {tmp_path / "new": "Mount it"})
    assert not list((tmp_path / "new").iterdir())

    monkeypatch.setattr(cluster, "version", lambda _: "9.9")
    with pytest.raises(CrawlwallError, match=r"has Crawlwall 0.* wheel of Crawlwall 9\.9"):
        cluster.check_executors(spark.sparkContext, {})


def test_a_step_is_repeated_only_when_rows_were_lost(spark):
    calls = []

    @cluster.despite_lost_workers
    def counted(losses, column="id"):
        calls.append(column)
        held = spark.range(5).localCheckpoint()
        if len(calls) <= losses:
            held._jdf.logicalPlan().rdd().unpersist(True)
        return held.select(column).count()

    assert (counted(1), len(calls)) == (5, 2)
    for arguments, attempts in (((9,), 3), ((0, "unknown"), 1)):
        calls.clear()
        with pytest.raises((Py4JJavaError, PySparkException)):
            counted(*arguments)
        assert len(calls) == attempts


def test_only_a_cluster_gets_the_jars_and_may_reach_the_driver():
    local, remote = (
        launch_conf(Settings(), master, connectors=True) for master in ("local[2]", "yarn")
    )
    assert (local["spark.driver.host"], "spark.jars" in local) == ("127.0.0.1", False)
    assert "spark.driver.host" not in remote
    assert "iceberg" in remote["spark.jars"]


def test_executors_act_as_the_drivers_user(monkeypatch):
    monkeypatch.setenv("HADOOP_USER_NAME", "ann")
    assert launch_conf(Settings(), "yarn")["spark.executorEnv.HADOOP_USER_NAME"] == "ann"


@pytest.mark.parametrize("master", ["spark-1:7077", "spark://ops:hidden@spark-1:7077", "locale"])
def test_a_master_is_a_url(master):
    assert Settings(spark_master="spark://a:7077,b:7077").spark_master
    with pytest.raises(ValidationError):
        Settings(spark_master=master)
