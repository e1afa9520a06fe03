"""The whole local stack, driven as a user drives it: by the command and Airflow's API."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import httpx
import psutil
import pytest

from benchmarks.waiting import eventually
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


class AirflowApi:
    @contextmanager
    def logged_in(self, url, user, password):
        self.url, self.user, self.password = url, user, password
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as self.api:
            credentials = {"username": user, "password": password}
            token = self.api.post("/auth/token", json=credentials).json()["access_token"]
            self.api.headers["Authorization"] = f"Bearer {token}"
            yield self

    def get(self, path):
        return self.api.get(f"/api/v2/{path}").raise_for_status().json()

    def send(self, method, path, body=None):
        answer = self.api.request(method, f"/api/v2/{path}", json=body)
        assert answer.is_success, answer.text
        return answer

    def pause(self, dag, paused=True):
        self.send("PATCH", f"dags/{dag}", {"is_paused": paused})

    def runs(self, dag, kind):
        found = self.get(f"dags/{dag}/dagRuns?run_type={kind}&order_by=id")["dag_runs"]
        return [Run(self, dag, run["dag_run_id"]) for run in found]

    def run(self, dag, conf, meanwhile=lambda: None):
        """Trigger a run and wait for its end."""
        answer = self.send("POST", f"dags/{dag}/dagRuns", {"logical_date": None, "conf": conf})
        return Run(self, dag, answer.json()["dag_run_id"]).ended(meanwhile)

    def triggered_by(self, run):
        """The run that its asset event started, once that has ended."""
        query = urlencode({"source_dag_id": run.dag, "source_run_id": run.id})

        def started():
            events = self.get(f"assets/events?{query}")["asset_events"]
            return [each for event in events for each in event["created_dagruns"]]

        first = eventually(started, 900, every=1)[0]
        return Run(self, first["dag_id"], first["run_id"]).ended()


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


class Run:
    def __init__(self, stack, dag, run_id):
        self.stack, self.dag, self.id = stack, dag, run_id
        self.path = f"dags/{dag}/dagRuns/{run_id}"

    def ended(self, meanwhile=lambda: None):
        deadline = time.monotonic() + 900
        while self.state not in ("success", "failed"):
            assert time.monotonic() < deadline, self.tasks
            meanwhile()
            time.sleep(1)
        return self

    @property
    def state(self):
        return self.stack.get(self.path)["state"]

    @property
    def tasks(self):
        tasks = self.stack.get(f"{self.path}/taskInstances")["task_instances"]
        return {task["task_id"]: task["state"] for task in tasks}

    def tries(self, task):
        return self.stack.get(f"{self.path}/taskInstances/{task}")["try_number"]

    def log(self, task):
        lines = self.stack.get(f"{self.path}/taskInstances/{task}/logs/{self.tries(task)}")
        return json.dumps(lines["content"], ensure_ascii=False)

    def links(self, task):
        return self.stack.get(f"{self.path}/taskInstances/{task}/links")["extra_links"]


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_alive, processes))
