"""The whole stack under traffic and under watch, and the handles that faults take hold of."""

import re
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

from benchmarks.airflow_api import Run
from benchmarks.background import people_on_site
from benchmarks.waiting import eventually
from crawlwall_cli.stack.whole import stack_of
from tests.chaos.disk import SmallDisk
from tests.chaos.visits import Visits
from tests.chaos.watch import Watch, repeating
from tests.local_stack import LocalStack

INGEST, DETECT = "crawlwall_ingest", "crawlwall_detect"
RATE = 100
PATIENCE = 300
"""Seconds for any one thing to recover. It only bounds a run that fails."""

# The jobs have no UI. An event log is all that one would show: settings, plans and failures.
_SPARK_DEFAULTS = """\
spark.eventLog.enabled true
spark.eventLog.compress false
spark.eventLog.dir {folder}
"""


def until(condition, explain, pause=0.5):
    return eventually(condition, PATIENCE, explain, every=pause)


class Rig(LocalStack):
    def __init__(self, folder):
        self.scratch, self.spark_events = folder / "tmp", folder / "spark-events"
        for each in (self.scratch, self.spark_events):
            each.mkdir()
        defaults = _SPARK_DEFAULTS.format(folder=self.spark_events.as_uri())
        (folder / "spark-defaults.conf").write_text(defaults)
        super().__init__(
            folder / "home",
            # The demo's own visitors do not count their requests.
            CRAWLWALL_DEMO_RATE="0",
            # At the lowest priority, a job would take minutes on a machine that has other work.
            CRAWLWALL_SPARK_NICE="0",
            SPARK_CONF_DIR=str(folder),
            TMPDIR=str(self.scratch),
        )
        self.home = self.settings.home
        self.disk = SmallDisk(self.home / "lake")
        self.watch, self.visits = Watch(), Visits(self.settings)
        self.traffic = ExitStack()
        self._interrupted = []

    @contextmanager
    def running(self):
        with repeating(self.watch.look, 0.5), self.up("--demo"), self.traffic:
            # Until the end. On two cores, a run after each ingest doubles the time of the next.
            self.pause(DETECT)
            self.people = self.traffic.enter_context(people_on_site(self.settings, RATE))
            self.traffic.enter_context(repeating(self.visits.probe, 0.2))
            self.wait_until_refused(self.visits.crawl())
            yield self
            self.settle()

    def program(self, name):
        log = (self.home / "stack" / "supervisord.log").read_text()
        return psutil.Process(int(re.findall(rf"spawned: '{name}' with pid (\d+)", log)[-1]))

    def jvms_of(self, name, having=""):
        found = []
        for process in self.program(name).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                command = " ".join(process.cmdline())
                if "org.apache.spark.deploy.SparkSubmit" in command and having in command:
                    found.append(process)
        return found

    def problems(self):
        return {name: why for name, why in stack_of(self.settings).problems(5).items() if why}

    def wait_until_healthy(self):
        until(lambda: not self.problems(), self.problems)

    def wait_until_refused(self, client):
        until(lambda: self.visits.is_refused(client), lambda: f"{client} is still served")

    def active_runs(self, dag):
        found = self.get(f"dags/{dag}/dagRuns?state=running&state=queued&order_by=id")["dag_runs"]
        return [Run(self, dag, run["dag_run_id"]) for run in found]

    def start(self, dag):
        """A run at work, whether it was triggered just now or scheduled."""
        if not (active := self.active_runs(dag)):
            self.send("POST", f"dags/{dag}/dagRuns", {"logical_date": None})
        return (active or self.active_runs(dag))[0]

    def interrupt_ingest(self, when):
        """Starts runs until the moment comes. The one then at work must succeed all the same."""
        run, asked = self.start(INGEST), time.monotonic()

        def reached():
            nonlocal run, asked
            if time.monotonic() > asked + 3:
                run, asked = self.start(INGEST), time.monotonic()
            return when()

        until(reached, lambda: run.tasks, pause=0.05)
        self._interrupted.append(run)

    def interrupt_ingest_as_it_writes(self):
        def written():
            return set(self.home.glob("lake/**/requests/data/*/*.parquet"))

        self.settle()
        before = written()
        self.interrupt_ingest(when=lambda: written() - before)

    def settle(self):
        while self._interrupted:
            run = self._interrupted.pop()
            assert ended(run) == "success", run.tasks


def ended(run):
    until(lambda: run.state in ("success", "failed"), lambda: run.tasks, pause=1)
    return run.state
