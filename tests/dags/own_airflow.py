"""An Airflow that `crawlwall up` did not configure, with Crawlwall installed from its wheel."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from benchmarks.airflow_api import AirflowApi
from crawlwall.jars.java import java
from crawlwall.settings import LOOPBACK
from crawlwall_cli.stack.service import Program
from crawlwall_cli.stack.supervisor import Supervisor
from tests.services import free_ports
from tests.wheel.test_installed import ROOT, UV, Environment, run

BUNDLE = {
    "name": "crawlwall",
    "classpath": "crawlwall_dags.support.bundle.InstalledBundle",
    "kwargs": {},
}

# As if each task ran on a machine of its own. And no test waits for the watchdog's second look.
_POLICY = """
import os, tempfile

def _before(context):
    os.environ["CRAWLWALL_HOME"] = tempfile.mkdtemp(dir=os.environ["HOMES"])
    if "patience" in context["params"]:
        context["params"]["patience"] = 0

def task_policy(task):
    task.on_execute_callback = [_before]
"""


class OwnAirflow(AirflowApi):
    def __init__(self, folder):
        self.folder, self.homes = folder / "airflow", folder / "homes"
        self.url = f"http://{LOOPBACK}:{free_ports()['airflow_port']}"
        self.user, self.password = "ops", secrets.token_hex()
        run(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, cwd=ROOT)
        self.installed = Environment(folder)
        self.installed.install(f"crawlwall[airflow] @ {next(folder.glob('*.whl')).as_uri()}")
        self.homes.mkdir()
        (self.folder / "config").mkdir(parents=True)
        (self.folder / "config" / "airflow_local_settings.py").write_text(_POLICY)
        (self.folder / "logins.json").write_text(json.dumps({self.user: self.password}))
        options = {
            "CORE__LOAD_EXAMPLES": "False",
            "CORE__PARALLELISM": "3",
            "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{self.user}:admin",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.folder / "logins.json"),
            "CORE__HOSTNAME_CALLABLE": "crawlwall_cli.stack.airflow.hostname",
            "API__BASE_URL": self.url,
            "API__HOST": LOOPBACK,
            "API__PORT": self.url.rpartition(":")[2],
            "WORKERS__EXECUTION_API_TIMEOUT": "60",
            "DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps([BUNDLE]),
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
        }
        self.variables = {
            "AIRFLOW_HOME": str(self.folder),
            "CRAWLWALL_HOME": str(self.homes / "server"),
            "HOMES": str(self.homes),
            # Neither environment is activated.
            "PATH": os.defpath,
            "JAVA_HOME": str(Path(java()).resolve().parents[1]),
            "SPT_NOENV": "1",
            "PYTHONDONTWRITEBYTECODE": "",
            **{f"AIRFLOW__{name}": value for name, value in options.items()},
        }

    def command(self, *words):
        ours = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
        done = subprocess.run(
            self._airflow(*words), env=ours | self.variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    @contextmanager
    def running(self):
        parts = (["api-server"], ["scheduler", "--skip-serve-logs"], ["dag-processor"])
        supervisor = Supervisor(self.folder)
        try:
            supervisor.start(
                [
                    Program(part[0], self._airflow(*part), self.folder, self.variables)
                    for part in parts
                ],
                [],
            )
            yield
        finally:
            supervisor.stop()

    def _airflow(self, *words):
        return [str(self.installed.python.with_name("airflow")), *words]
