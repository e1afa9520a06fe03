"""The whole local stack, driven as a user drives it: by the command and Airflow's API."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from crawlwall.settings import Settings
from tests.services import free_ports

CRAWLWALL = Path(sys.executable).parent / "crawlwall"


class LocalStack:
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
    def up(self):
        """Logs in with what `up` printed."""
        try:
            printed = self.command("up").stdout
            login = re.search(r"Open (\S+) and log in as (\S+) with the password (\S+)", printed)
            self.url, self.user, self.password = login.groups()
            with httpx.Client(base_url=self.url, timeout=60, trust_env=False) as self.api:
                credentials = {"username": self.user, "password": self.password}
                token = self.api.post("/auth/token", json=credentials).json()["access_token"]
                self.api.headers["Authorization"] = f"Bearer {token}"
                yield self
        finally:
            self.command("down")

    def get(self, path):
        return self.api.get(f"/api/v2/{path}").raise_for_status().json()

    def processes(self):
        """Found by descent, which is not how `down` finds them."""
        daemon = psutil.Process(int((self.settings.home / "stack" / "pid").read_text()))
        return [daemon, *daemon.children(recursive=True)]

    def listeners(self):
        found = set()
        for process in self.processes():
            try:
                sockets = process.net_connections()
            except (psutil.NoSuchProcess, psutil.AccessDenied):
                continue  # Ended meanwhile, or a task, which hides itself from all but root.
            found |= {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}
        return found

    def run(self, dag, conf, meanwhile=lambda: None):
        """Trigger a run and wait for its end."""
        runs = f"dags/{dag}/dagRuns"
        answer = self.api.post(f"/api/v2/{runs}", json={"logical_date": None, "conf": conf})
        assert answer.is_success, answer.text
        run = Run(self, f"{runs}/{answer.json()['dag_run_id']}")
        deadline = time.monotonic() + 900
        while run.state not in ("success", "failed"):
            assert time.monotonic() < deadline, run.tasks
            meanwhile()
            time.sleep(1)
        return run


class Run:
    def __init__(self, stack, path):
        self.stack = stack
        self.path = path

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
