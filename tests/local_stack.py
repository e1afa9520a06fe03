"""The whole local stack, driven as a user drives it: by the command and Airflow's API."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from benchmarks.airflow_api import AirflowApi
from crawlwall.settings import Settings
from tests.services import free_ports

CRAWLWALL = Path(sys.executable).parent / "crawlwall"


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """`crawlwall up --demo`, once for all tests. Each leaves it working."""
    home = tmp_path_factory.mktemp("stack") / "my 100% home"
    with LocalStack(home, CRAWLWALL_DEMO_RATE="2").up("--demo") as running:
        yield running


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The stack takes much of two cores, so its tests come last and it slows no others."""
    items.sort(key=lambda item: "stack" in item.fixturenames)


class LocalStack(AirflowApi):
    def __init__(self, home, **variables):
        ports = free_ports()
        self.settings = Settings(home=home, **ports)
        self.variables = {
            "CRAWLWALL_HOME": str(home),
            **{f"CRAWLWALL_{name.upper()}": str(port) for name, port in ports.items()},
            **variables,
        }

    def command(self, *words, check=True):
        done = subprocess.run(
            [CRAWLWALL, *words], env=os.environ | self.variables, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        return done

    def health(self):
        rows = json.loads(self.command("status", "--json").stdout)
        return {row["name"]: row["healthy"] for row in rows}

    @contextmanager
    def up(self, *options):
        """Logs in with what `up` printed."""
        try:
            printed = self.command("up", *options).stdout
            login = re.search(r"Open (\S+) and log in as (\S+) with the password (\S+)", printed)
            with self.logged_in(*login.groups()):
                yield self
        finally:
            self.command("down")

    def processes(self):
        """Found by descent, which is not how `down` finds them."""
        daemon = psutil.Process(int((self.settings.home / "stack" / "pid").read_text()))
        return [daemon, *daemon.children(recursive=True)]

    @contextmanager
    def without_visitors(self):
        """The live job then rests. Judging each second, it leaves a DAG's Spark little time."""
        [visitors] = [p for p in self.processes() if "crawlwall_cli.demo.visitors" in _command(p)]
        visitors.suspend()
        try:
            yield
        finally:
            visitors.resume()

    def listeners(self):
        found = set()
        for process in self.processes():
            try:
                sockets = process.net_connections()
            except psutil.NoSuchProcess, psutil.AccessDenied:
                continue  # Ended meanwhile, or a task, which hides itself from all but root.
            found |= {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}
        return found


def _command(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_alive, processes))
