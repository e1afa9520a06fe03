"""The product as users install it, in fresh environments and away from the checkout."""

import csv
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest

from tests.dags.loading import load_dags

ROOT = Path(__file__).parents[2]
UV = ROOT / "scripts" / "uv.sh"
SOURCE_ROOTS = ("cli", "dags", "edge", "expectations", "plugins", "spark_jobs")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def source_files():
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    return [name for name in listed.split("\0") if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in source_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Snapshot", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(UV, "build", "--python", sys.executable, "--out-dir", folder, cwd=repository)
    return next(folder.glob("*.whl"))


class Environment:
    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "venv" / "bin" / "python"
        self.crawlwall = self.python.with_name("crawlwall")
        run(UV, "venv", "--python", sys.executable, "venv", cwd=folder)

    def install(self, *words):
        # The locked versions are in uv's cache, and today's new release cannot fail this test.
        locked = ("--constraints", ROOT / "requirements.txt")
        run(UV, "pip", "install", "--python", self.python, *locked, *words, cwd=self.folder)

    def decisions(self):
        log, out = self.folder / "access.log", self.folder / "out"
        run(self.crawlwall, "simulate", "--out", log, "--lines", "20000", cwd=self.folder)
        run(self.crawlwall, "scan", log, "--out", out, cwd=self.folder)
        assert (out / "report.html").is_file()
        assert (out / "quality" / "index.html").is_file()
        with (out / "decisions.csv").open(newline="") as file:
            return list(csv.DictReader(file))


def test_the_wheel_holds_every_file_of_every_package(wheel):
    expected = {
        name.partition("/")[2] if name.startswith(SOURCE_ROOTS) else name
        for name in source_files()
        if name.partition("/")[0] in ("crawlwall", *SOURCE_ROOTS)
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_scan_runs_without_airflow_and_the_extra_adds_dags_and_plugin(
    origin, wheel, repository, tmp_path
):
    url = wheel.as_uri() if origin == "wheel" else f"git+{repository.as_uri()}"
    environment = Environment(tmp_path)

    environment.install(f"crawlwall @ {url}")
    assert not environment.python.with_name("airflow").exists()
    assert environment.decisions()
    up = subprocess.run([environment.crawlwall, "up"], capture_output=True, text=True)
    assert up.returncode == 1
    assert "airflow extra" in up.stderr

    environment.install(f"crawlwall[airflow] @ {url}")
    found = load_dags(environment.python, tmp_path)
    assert found["errors"] == {}
    assert "crawlwall_scan" in found["dags"]
    assert "crawlwall" in found["plugins"]


def test_pyspark_and_its_client_may_be_installed_in_either_order():
    """They share hundreds of files, so whichever comes last must change none."""
    whole, client = (
        {str(file): file.hash.value for file in distribution(name).files if file.hash}
        for name in ("pyspark", "pyspark-client")
    )
    shared = {name: digest for name, digest in client.items() if name.startswith("pyspark/")}
    assert "pyspark/__init__.py" in shared
    assert shared.items() <= whole.items()
