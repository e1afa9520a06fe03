"""What a user is told when the cluster cannot run a job, and `scan` where it can."""

import venv

import pyarrow.parquet as pq
import pytest

from tests.rules.deployment import dead_port

pytestmark = pytest.mark.cluster

QUERY = ("lake", "sql", "SELECT 1")


@pytest.mark.parametrize(
    ("name", "said"), [("bare", "has no Crawlwall"), ("absent", "it cannot be used")]
)
def test_a_python_without_the_wheel_is_named(cluster, tmp_path, name, said):
    venv.create(tmp_path / "bare", symlinks=True)
    python = str(tmp_path / name / "bin" / "python")
    error = " ".join(cluster.crawlwall({"PYSPARK_PYTHON": python}, *QUERY).finished(1).split())
    assert all(part in error for part in (python, said, "Install the wheel")), error


def test_a_lake_on_the_drivers_disk_is_refused(cluster):
    error = " ".join(cluster.crawlwall({}, *QUERY).finished(1).split())
    assert f"does not see the folder {cluster.private}/.crawlwall/lake" in error


def test_scan_needs_a_shared_folder_and_then_decides_as_in_local_mode(cluster):
    log = cluster.shared / "access.log"
    there, here = cluster.shared / "out", cluster.private / "out"
    cluster.crawlwall({}, "simulate", "--out", log, "--lines", "20000").finished()
    key = {"CRAWLWALL_MASKING_KEY": "a key for the tests only"}
    scan = ("scan", log, "--master", cluster.url, "--out")
    assert "does not see the folder" in cluster.crawlwall(key, *scan, here).finished(1)

    cluster.crawlwall(key, *scan, there).finished()
    # The setting spark_master is not for scan: with it, this private folder would be refused.
    cluster.crawlwall(key, "scan", log, "--out", here).finished()
    decided = [(out / "decisions.csv").read_text().splitlines() for out in (there, here)]
    assert decided[0] == decided[1]
    assert len(decided[0]) > 1
    kept = [sorted(pq.read_table(out / "requests")["line"].to_pylist()) for out in (there, here)]
    assert kept[0] == kept[1]


def test_a_master_that_does_not_answer_is_named(cluster):
    with dead_port() as port:
        job = cluster.crawlwall({}, *QUERY, "--master", f"spark://127.0.0.1:{port}")
        assert "No master answers" in job.finished(1)
