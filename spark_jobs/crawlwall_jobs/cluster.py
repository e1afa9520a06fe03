"""What differs when executors run on other machines. Importing this does not import Spark."""

import functools
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, ParamSpec

from crawlwall.model.errors import CrawlwallError

if TYPE_CHECKING:
    from pyspark import SparkContext

Arguments = ParamSpec("Arguments")

_PATIENCE_SECONDS = 30
_ATTEMPTS = 3
_LOST_BLOCK = "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND"
_ALIKE = ("Crawlwall", "Polars")
"""Another Polars may hash a page differently, and it would count as two."""
_NO_PYTHON = ("Cannot run program", "PYTHON_VERSION_MISMATCH", "Python worker exited")


def is_local(master: str | None) -> bool:
    return (master or "").partition("[")[0] == "local"


def check_executors(context: SparkContext, shared: Mapping[Path, str]) -> None:
    """Wait for executors. Each needs this Crawlwall, and the `shared` folders, or their advice.

    An executor would write into a folder of that name on its own disk, and Spark report success.
    """
    with ExitStack() as held:
        held.enter_context(_saying_why_it_waits(context.master))
        marks = {}
        for folder in shared:
            folder.mkdir(parents=True, exist_ok=True)
            marks[held.enter_context(NamedTemporaryFile(dir=folder, prefix=".seen-")).name] = folder
        cores = 0
        # Executors register one by one, and jobs cut their work by the cores that have.
        while cores < (cores := context.defaultParallelism):
            for host, installed, unseen in _asked(context, list(marks)):
                for name in (name for name in _ALIKE if installed[name] != version(name)):
                    has = f"{name} {installed[name]}" if installed[name] else f"no {name}"
                    raise _unfit(context, f"that on {host} has {has}")
                if unseen:
                    folder = marks[unseen[0]]
                    raise CrawlwallError(
                        f"the executor on {host} does not see the folder {folder}. {shared[folder]}"
                    )


def despite_lost_workers[**Arguments, Result](
    step: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """For a step that may be repeated, and that uses `localCheckpoint`.

    Spark computes again whatever else a lost worker held.
    """

    @functools.wraps(step)
    def repeated(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import PySparkException

        for _ in range(_ATTEMPTS - 1):
            try:
                return step(*arguments, **options)
            except (Py4JJavaError, PySparkException) as error:
                if _LOST_BLOCK not in str(error):
                    raise
            _say("A worker was lost with rows that it held, so they are computed again.")
        return step(*arguments, **options)

    return repeated


def _asked(context: SparkContext, marks: list[str]) -> list[tuple[str, dict[str, str], list[str]]]:
    from py4j.protocol import Py4JJavaError

    from crawlwall_jobs.jvm import deepest_cause

    # Nested, and with its own imports, so that it is sent whole to a Python that lacks this module.
    def look(_: int) -> tuple[str, dict[str, str], list[str]]:
        import socket
        from importlib.metadata import distributions
        from pathlib import Path

        installed = {n: next((each.version for each in distributions(name=n)), "") for n in _ALIKE}
        return socket.gethostname(), installed, [mark for mark in marks if not Path(mark).exists()]

    cores = context.defaultParallelism
    try:
        return context.parallelize(range(cores), cores).map(look).collect()
    except Py4JJavaError as error:
        if not any(sign in str(error) for sign in _NO_PYTHON):
            raise
        raise _unfit(context, f"it cannot be used: {deepest_cause(str(error))}") from None


def _unfit(context: SparkContext, why: str) -> CrawlwallError:
    return CrawlwallError(
        f"the executors run the Python {context.pythonExec}, and {why}. Install the wheel of "
        f"Crawlwall {version('crawlwall')}, with Polars {version('polars')}, on every worker, "
        "in Python "
        f"{sys.version_info.major}.{sys.version_info.minor}, and name that one in PYSPARK_PYTHON"
    )


@contextmanager
def _saying_why_it_waits(master: str | None) -> Iterator[None]:
    """It never gives up, since a queue behind another application is no failure."""
    text = (
        f"Waiting for executors from {master}. Other applications may hold its cores, or no "
        "worker has the spark.executor.cores and spark.executor.memory that are asked for."
    )
    timer = threading.Timer(_PATIENCE_SECONDS, _say, [text])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
