"""setup.sh on made-up machines: a PATH of a few real tools, and stand-ins that take notes."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.bin = folder / "bin"
        self.bin.mkdir()
        shutil.copytree(SCRIPTS, folder / "scripts")
        shutil.copy(SCRIPTS.with_name(".python-version"), folder)
        for tool in ("bash", "cp", "dirname", "env", "ps", "sort"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.program("uv", '[[ $1 == --version ]] && echo "uv 0.14.2" || echo "uv $*" >> notes')
        (folder / "notes").touch()

    def program(self, name, body):
        (self.bin / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (self.bin / name).chmod(0o755)

    def java(self, version, name="java"):
        self.program(name, f"echo 'openjdk version \"{version}\" 2025-04-15' >&2")

    def apt(self, offers):
        self.java("25.0.1", name="packaged-java")
        self.program("apt-cache", f'[[ $2 == {offers} ]] && echo "  Candidate: 1.0"')
        self.program(
            "apt-get",
            'echo "apt-get $*" >> notes; [[ $1 != install ]] || cp bin/packaged-java bin/java',
        )
        self.program("sudo", 'echo sudo >> notes; exec "$@"')

    def setup(self, *purposes, root=False, answer=""):
        self.program("id", f"echo {0 if root else 1000}")
        done = subprocess.run(
            [self.folder / "scripts" / "setup.sh", *purposes],
            env={"PATH": os.fspath(self.bin)},
            input=answer,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout, (self.folder / "notes").read_text()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_a_scan_needs_no_airflow_and_removes_no_package(machine):
    machine.java("25")
    machine.apt(offers="nothing")
    status, _, notes = machine.setup("scan")
    assert (status, notes) == (0, "uv sync --quiet --frozen --inexact --no-dev\n")


@pytest.mark.parametrize("java", ["1.8.0_452", "11.0.27", "21.0.7", "26"])
def test_without_apt_a_java_that_spark_cannot_use_is_named(machine, java):
    machine.java(java)
    status, said, notes = machine.setup("scan")
    assert (status, notes) == (1, "")
    assert "Java 25" in said
    assert "package manager" in said


@pytest.mark.parametrize("package", ["openjdk-25-jre-headless", "temurin-25-jre"])
def test_root_gets_the_java_that_apt_has_without_a_question(machine, package):
    machine.apt(offers=package)
    status, said, notes = machine.setup("scan", root=True)
    assert status == 0
    assert f" {package}\nuv sync" in notes
    assert "sudo" not in notes + said


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_sudo_is_not_used_without_a_yes(machine, answer):
    machine.apt(offers="openjdk-25-jre-headless")
    status, said, notes = machine.setup("scan", answer=answer)
    assert (status, notes) == (1, "")
    assert "sudo" in said


def test_sudo_is_used_after_a_yes(machine):
    machine.apt(offers="openjdk-25-jre-headless")
    status, _, notes = machine.setup("scan", answer="y\n")
    assert status == 0
    assert "sudo\napt-get install" in notes


def test_an_install_that_does_not_help_is_reported(machine):
    machine.apt(offers="openjdk-25-jre-headless")
    machine.java("11.0.27", name="packaged-java")
    status, said, notes = machine.setup("scan", root=True)
    assert status == 1
    assert "still missing" in said
    assert "uv sync" not in notes
