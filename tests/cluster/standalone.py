"""A standalone master with two workers of one core, and drivers on it, all from the wheel."""

import secrets
import shutil
import threading
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil

from crawlwall.jars import jar_paths
from crawlwall.settings import LOOPBACK, Settings
from crawlwall_jobs.session import launch_conf
from tests.cluster.daemon import Daemon
from tests.cluster.hdfs import USER
from tests.services import free_ports
from tests.wheel.test_installed import ROOT

# Covers each folder before `--` with an empty one, for this process and its children only.
_HIDING = (
    *("unshare", "--map-root-user", "--mount", "sh", "-c"),
    'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"',
    "sh",
)


class Standalone:
    """A worker cannot see the driver's folder, its jars, the checkout or the other worker's."""

    def __init__(self, folder, installed, hdfs):
        self.folder, self.installed, self.hdfs = folder, installed, hdfs
        self.private, self.shared = folder / "driver", folder / "shared"
        self.events, self.secret = folder / "events", secrets.token_hex()
        self.workers, self.drivers, self.command_lines = {}, [], set()
        self._port, *pages = free_ports().values()
        self._pages = dict(zip(("master", "first", "second"), pages, strict=False))
        self.url = f"spark://{LOOPBACK}:{self._port}"
        [self._site] = installed.python.parents[1].glob("lib/*/site-packages")
        for name in ("conf", "driver", "shared", "events", "hadoop", *self._pages):
            (folder / name).mkdir()
        for jar in jar_paths(Settings(), "hadoop"):
            shutil.copy(jar, folder / "hadoop")
        (folder / "conf" / "spark-defaults.conf").write_text(
            f"""
            spark.authenticate true
            spark.authenticate.secret {self.secret}
            spark.network.crypto.enabled true
            spark.network.crypto.authEngineVersion 2
            spark.master.rest.enabled false
            spark.executor.extraClassPath {folder}/hadoop/*
            spark.eventLog.enabled true
            spark.eventLog.dir file:{self.events}
            spark.eventLog.compress false
            # Executors on one host would read each other's files directly.
            spark.shuffle.readHostLocalDisk false
            """
        )
        self._configured = {"SPARK_CONF_DIR": str(folder / "conf")}

    @contextmanager
    def running(self):
        with ExitStack() as cleanup:
            self.master = self._daemon("master", "master.Master", "--port", str(self._port))
            cleanup.callback(self.master.kill)
            cleanup.callback(lambda: [worker.kill() for worker in self.workers.values()])
            self.master.until(lambda: "ALIVE" in self.master.said)
            ended = threading.Event()
            cleanup.callback(ended.set)
            threading.Thread(target=self._note_command_lines, args=(ended,)).start()
            yield self

    def replace_lost_workers(self):
        for name, other in (("first", "second"), ("second", "first")):
            if name not in self.workers or self.workers[name].ended:
                hidden = (self.private, Settings().jars_folder, ROOT, self.folder / other)
                self.workers[name] = self._daemon(
                    *(name, "worker.Worker", "--cores", "1", "--memory", "1g"),
                    *("--work-dir", self.folder / name / "work", self.url),
                    under=(*_HIDING, *hidden, "--"),
                )
        for worker in self.workers.values():
            worker.until(lambda worker=worker: "registered with master" in worker.said)

    def kill_a_worker(self):
        """The one whose disk holds more of the running job's rows."""
        max(self.workers.values(), key=lambda w: len([*w.folder.glob("tmp/**/rdd_*")])).kill()

    def crawlwall(self, variables, *words):
        return self._driver([self.installed.crawlwall, *words], variables)

    def submit(self, variables, job):
        """As a DAG's task does."""
        conf = launch_conf(Settings(), self.url, brief=True, connectors=True)
        options = [word for name, value in conf.items() for word in ("--conf", f"{name}={value}")]
        command = self.installed.python.with_name("spark-submit")
        return self._driver(
            [command, "--master", self.url, *options, self._site / "crawlwall_jobs" / job],
            {**variables, "PYSPARK_PYTHON": str(self.installed.python), "PYTHONSAFEPATH": "1"},
        )

    def last_events(self):
        newest = max(self.events.iterdir())
        return "".join(path.read_text() for path in sorted(newest.glob("events_*")))

    def pages(self):
        with httpx.Client(timeout=60, trust_env=False) as browser:

            def page(name, path):
                url = f"http://{LOOPBACK}:{self._pages[name]}/{path}"
                return browser.get(url).raise_for_status()

            state = page("master", "json/").json()
            apps = [
                f"app/?appId={app['id']}" for app in state["activeapps"] + state["completedapps"]
            ]
            up = ["master", *(name for name, worker in self.workers.items() if not worker.ended)]
            shown = [(name, path) for name in up for path in ("", "json/")]
            shown += [("master", path) for path in ("environment/", *apps)]
            return "\n".join(page(*each).text for each in shown)

    def logs(self):
        patterns = ("*/out.log", "*/work/*/*/std*", "driver/tmp/*/spark.log")
        paths = (path for pattern in patterns for path in self.folder.glob(pattern))
        return "\n".join(path.read_text(errors="replace") for path in paths)

    def processes(self):
        daemons = (self.master, *self.workers.values(), *self.drivers, *self.hdfs.daemons)
        return [process for daemon in daemons for process in daemon.family()]

    def _daemon(self, name, main, *arguments, under=()):
        spark = self._site / "pyspark"
        command = (spark / "bin" / "spark-class", f"org.apache.spark.deploy.{main}")
        place = ("--host", LOOPBACK, "--webui-port", str(self._pages[name]))
        environment = {
            **self._configured,
            "SPARK_HOME": str(spark),
            "SPARK_DAEMON_CLASSPATH": f"{self.folder}/hadoop/*",
            "SPARK_DAEMON_MEMORY": "300m",
            "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1",
        }
        return Daemon(self.folder / name, [*under, *command, *place, *arguments], environment)

    def _driver(self, command, variables):
        environment = {
            **self._configured,
            "HADOOP_CONF_DIR": str(self.hdfs.conf),
            "HADOOP_USER_NAME": USER,
            "CRAWLWALL_JARS_FOLDER": str(Settings().jars_folder),
            "CRAWLWALL_SPARK_MASTER": self.url,
            **variables,
        }
        self.drivers.append(Daemon(self.private, command, environment))
        return self.drivers[-1]

    def _note_command_lines(self, ended):
        while not ended.wait(1):
            for process in self.processes():
                with suppress(psutil.NoSuchProcess):
                    self.command_lines.add(" ".join(process.cmdline()))
