"""Airflow on one machine: SQLite, the local executor and two logins."""

import base64
import hashlib
import json
import sys
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from crawlwall.jars.java import java
from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import LOOPBACK
from crawlwall_cli.stack.service import Program, Service, run_once, write_private
from crawlwall_console.connections import connections

USER, VIEWER = "admin", "viewer"

# The log servers bind to every interface, whatever the settings. Logs are local files here.
_NO_LOG_SERVER = "--skip-serve-logs"
# The live job has the cores first. At 15, Airflow itself took minutes to start on a busy machine,
# so only its Spark jobs go that far.
_NICE = ("nice", "-n", "5")
_SPARK_NICE = 10


class Airflow(Service):
    name = "airflow"
    parts: tuple[str, ...] = ("metadatabase", "scheduler", "dag_processor")
    """Those that must be healthy."""

    @property
    def local(self) -> bool:
        return self.settings.airflow_url is None

    @property
    def url(self) -> str:
        return self.settings.airflow_url or f"http://{LOOPBACK}:{self.settings.airflow_port}"

    @property
    def ports(self) -> dict[str, int]:
        return {"airflow_port": self.settings.airflow_port}

    @property
    def password(self) -> str:
        return self.settings.secret("airflow-password")

    def programs(self) -> list[Program]:
        java()
        # No DAG defers a task, so there is no triggerer.
        return [
            self._component("api-server"),
            self._component("scheduler", _NO_LOG_SERVER),
            self._component("dag-processor"),
            self._python("airflow-tidy", "crawlwall_cli.stack.airflow_tidy"),
        ]

    def prepare(self) -> None:
        passwords = {USER: self.password, VIEWER: self.settings.secret("airflow-viewer-password")}
        write_private(self.folder / "passwords.json", json.dumps(passwords))
        # Otherwise Airflow writes one with every default, and a % in a path makes it unreadable.
        (self.folder / "airflow.cfg").touch(mode=0o600)
        run_once(self._python("Setting Airflow up", "crawlwall_cli.stack.airflow_setup"))

    def problem(self, timeout: float) -> str | None:
        url = urlsplit(self.url)
        kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
        try:
            with closing(kind(url.netloc, timeout=timeout)) as connection:
                if self.local:
                    # The API for tasks is built at its first request, which stalls the server
                    # for 3 s. Asking here makes that happen before `up` returns.
                    connection.request("GET", "/execution/health")
                    connection.getresponse().read()
                connection.request("GET", f"{url.path.rstrip('/')}/api/v2/monitor/health")
                answer = connection.getresponse().read(2**20)
        except (OSError, HTTPException, ValueError) as error:
            return str(error)
        try:
            health = json.loads(answer)
            unwell = [part for part in self.parts if health[part]["status"] != "healthy"]
        except ValueError, LookupError, TypeError:
            return "it does not answer as Airflow 3 does"
        return f"its {unwell[0]} is not healthy" if unwell else None

    def _component(self, name: str, *options: str) -> Program:
        return self._python(f"airflow-{name}", "airflow", name, *options)

    def _python(self, name: str, module: str, *arguments: str) -> Program:
        command = [*_NICE, sys.executable, "-P", "-m", module, *arguments]
        return Program(name, command, self.folder, self._environment())

    def _environment(self) -> dict[str, str]:
        chosen = "spark_nice" in self.settings.model_fields_set
        return {
            "CRAWLWALL_SPARK_NICE": str(self.settings.spark_nice if chosen else _SPARK_NICE),
            "AIRFLOW_HOME": str(self.folder),
            "CONNECTIONS_OF_CRAWLWALL": json.dumps(connections(self.settings)),
            "SPARK_HOME": str(_package_folder("pyspark")),
            # Airflow renames its processes; this keeps the variable by which `down` knows them.
            "SPT_NOENV": "1",
            **{f"AIRFLOW__{name.upper()}": value for name, value in self._options().items()},
        }

    def _options(self) -> dict[str, str]:
        from sqlalchemy import URL

        logs = self.folder / "logs"
        fernet = hashlib.sha256(self.settings.secret("airflow-fernet-key").encode()).digest()
        return {
            "core__dags_folder": str(_package_folder("crawlwall_dags")),
            "core__dags_are_paused_at_creation": "False",
            "core__load_examples": "False",
            # After a night off, four Spark jobs are due at once. The watchdog needs a place too.
            "core__parallelism": "5",
            "core__hostname_callable": f"{__name__}.hostname",
            "core__execution_api_server_url": f"{self.url}/execution/",
            "core__simple_auth_manager_users": f"{USER}:admin,{VIEWER}:viewer",
            "core__simple_auth_manager_passwords_file": str(self.folder / "passwords.json"),
            "core__fernet_key": base64.urlsafe_b64encode(fernet).decode(),
            "database__sql_alchemy_conn": str(
                URL.create("sqlite", database=str(self.folder / "airflow.db"))
            ),
            # A due task can start before the API server does, and on two busy cores a first
            # answer took over 10 s. With the defaults, such a task failed.
            "workers__execution_api_timeout": "30",
            "workers__execution_api_retries": "10",
            # The DAGs change only with an upgrade, and `up` reads them itself.
            "dag_processor__min_file_process_interval": "3600",
            "dag_processor__parsing_processes": "1",
            "dag_processor__print_stats_interval": "0",
            # Under `nice`, a busy live job can stretch a parse or a heartbeat this far.
            "core__dagbag_import_timeout": "240",
            "dag_processor__dag_file_processor_timeout": "300",
            "dag_processor__health_check_threshold": "90",
            "scheduler__scheduler_health_check_threshold": "90",
            # A killed scheduler's tasks hold up their DAGs until this check, by default 5 minutes.
            "scheduler__orphaned_tasks_check_interval": "15",
            "api__host": LOOPBACK,
            "api__port": str(self.settings.airflow_port),
            "api__instance_name": "Crawlwall",
            "api__secret_key": self.settings.secret("airflow-secret-key"),
            # Its pages load scripts from other sites.
            "api__enable_swagger_ui": "False",
            # HS512 wants 64 bytes or more.
            "api_auth__jwt_secret": hashlib.sha512(
                self.settings.secret("airflow-jwt-secret").encode()
            ).hexdigest(),
            # Airflow cannot work these three out itself when the path holds a %.
            "core__plugins_folder": str(self.folder / "plugins"),
            "logging__base_log_folder": str(logs),
            "logging__dag_processor_child_process_log_directory": str(logs / "dag_processor"),
            "logging__colored_console_log": "False",
        }


def hostname() -> str:
    """None, or Airflow would take a token to that host's port 8793 for a running task's log."""
    return ""


def _package_folder(name: str) -> Path:
    """Without importing it."""
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise CrawlwallError(f"the Python package {name} is broken; install Crawlwall again")
    return Path(spec.origin).parent
