"""A JVM of a command's own: it prints nothing, ends with the command, and fails in one line."""

import logging
import os
import re
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyspark
from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from crawlwall.jars.java import java
from crawlwall.model.errors import CrawlwallError

_HINTS = {
    "OutOfMemoryError": "Give it more memory with CRAWLWALL_SPARK_MEMORY, such as 8g.",
    "No space left": "Make room beside the output folder and in TMPDIR.",
}
_CLUSTER_HINTS = {
    **_HINTS,
    "OutOfMemoryError": "Raise spark.executor.memory, or CRAWLWALL_SPARK_MEMORY for the driver.",
    "All masters are unresponsive": "No master answers at that URL, or it has another secret.",
    "Master removed our application": "The master's page links to the executors' logs.",
}
_OWN_SPARK = str(Path(pyspark.__file__).parent)
_LOCAL_ENVIRONMENT = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    # Not the Spark and Python that the user's shell names for other work.
    "SPARK_HOME": _OWN_SPARK,
    "PYSPARK_PYTHON": sys.executable,
    # Workers would otherwise import any `random.py` in the current folder.
    "PYTHONSAFEPATH": "1",
}


@contextmanager
def own_jvm(
    master: str, settings: dict[str, str], *, local: bool, orderly: bool = False
) -> Iterator[SparkSession]:
    """The JVM is killed at the end, unless it is to have an `orderly` exit."""
    java()
    # Py4J logs a stack trace of its own for each call that Ctrl-C cuts short.
    logging.getLogger().addHandler(logging.NullHandler())
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="crawlwall-"))
        log = Path(scratch, "spark.log")
        conf = SparkConf(loadDefaults=False).setAppName("crawlwall").setAll(list(settings.items()))
        conf.setMaster(master).set("spark.log.level", "ERROR")
        conf.set("spark.sql.warehouse.dir", f"file:{scratch}")
        # The JVM is killed, so it cannot remove the libraries that it unpacks.
        options = f'{settings["spark.driver.extraJavaOptions"]} -Djava.io.tmpdir="{scratch}"'
        conf.set("spark.driver.extraJavaOptions", options)
        if local:
            conf.set("spark.local.dir", scratch)
            os.environ.update(_LOCAL_ENVIRONMENT)
        # Spark would look for itself with PYSPARK_PYTHON, which may exist only on the workers.
        os.environ.setdefault("SPARK_HOME", _OWN_SPARK)
        hints = _HINTS if local else _CLUSTER_HINTS
        with _explained(log, hints), log.open("wb") as output:
            streams = {"stdout": output, "stderr": output}
            gateway = launch_gateway(conf, streams)  # type: ignore[no-untyped-call]
        # No task may outlive the block and write into a folder that is being removed.
        cleanup.callback(gateway.proc.wait)
        cleanup.callback(gateway.proc.stdin.close if orderly else gateway.proc.kill)
        cleanup.enter_context(_explained(log, hints))
        on_interrupt = signal.getsignal(signal.SIGINT)
        spark = cleanup.enter_context(SparkSession(SparkContext(conf=conf, gateway=gateway)))
        # Spark's own handler cancels the job, which then surfaces as a failure.
        signal.signal(signal.SIGINT, on_interrupt)
        yield spark


@contextmanager
def _explained(log: Path, hints: dict[str, str]) -> Iterator[None]:
    """Spark's failures come as hundreds of lines of Java. The deepest cause is what helps."""
    try:
        yield
    except (Py4JError, PySparkException, ConnectionError) as error:
        said = log.read_text(errors="replace")[-100_000:]
        with suppress(Py4JError, ConnectionError):  # Its text is in the JVM, which may be gone.
            said += f"\n{error}"
        advice = [hint for sign, hint in hints.items() if sign in said]
        cause = deepest_cause(said) or "its process ended"
        raise CrawlwallError(" ".join([f"Spark failed: {cause}.", *advice])) from error


def deepest_cause(trace: str) -> str:
    causes: list[str] = re.findall(r"\b\w*(?:Exception|Error): (.+)", trace)
    # A query that Spark refuses has a code in brackets, and no class.
    causes = causes or re.findall(r"(?m)^\[[A-Z_.]+\] (.+)", trace) or trace.split("\n")
    return causes[-1][:400].rstrip(".")
