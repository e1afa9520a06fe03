import sys
from pathlib import Path

import pytest

import crawlwall_dags
from crawlwall.model.scan import ScanOptions
from tests.dags.loading import load_dags


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return load_dags(sys.executable, tmp_path_factory.mktemp("airflow"))


def test_each_file_gives_a_dag_of_its_name_with_a_runbook_and_tasks_that_render(found):
    files = Path(crawlwall_dags.__file__).parent.glob("[!_]*.py")
    assert found["errors"] == {}
    assert set(found["dags"]) == {f"crawlwall_{file.stem}" for file in files}
    assert all(dag["runbook"] and dag["tasks"] for dag in found["dags"].values())


def test_dags_and_plugin_load_without_the_slow_libraries(found):
    assert "crawlwall" in found["plugins"]
    slow = {"pyspark", "great_expectations", "pandas", "pyarrow", "crawlwall_console.app"}
    assert slow.intersection(found["modules"]) == set()


def test_the_form_offers_every_option_of_a_scan(found):
    assert set(found["dags"]["crawlwall_scan"]["params"]) == set(ScanOptions.model_fields)


def test_spark_work_goes_through_the_spark_provider(found):
    tasks = found["dags"]["crawlwall_scan"]["tasks"]
    submitted = {name for name, kinds in tasks.items() if "SparkSubmitOperator" in kinds}
    assert submitted == {"clean", "measure", "score", "report"}
