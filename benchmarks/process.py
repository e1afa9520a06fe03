"""The time and memory that a command takes, with everything it starts."""

import shlex
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event
from typing import NamedTuple

import psutil

from crawlwall.model.errors import CrawlwallError

SAMPLE_SECONDS = 0.1


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    """The largest sampled sum of resident memory over the process tree."""


def measure(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Cost:
    ended = Event()
    with TemporaryFile() as output, ThreadPoolExecutor(1) as sampler:
        start = time.perf_counter()
        with subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as process:
            try:
                peak = sampler.submit(_peak_memory, psutil.Process(process.pid), ended)
                status = process.wait()
                seconds = time.perf_counter() - start
            finally:
                ended.set()
                process.terminate()
        if status:
            output.seek(0)
            said = output.read().decode(errors="replace")[-2000:]
            raise CrawlwallError(f"{shlex.join(map(str, command))} exited with {status}:\n{said}")
        return Cost(seconds, peak.result())


def _peak_memory(root: psutil.Process, ended: Event) -> int:
    peak, samples = 0, memory_samples(root)
    while not ended.wait(SAMPLE_SECONDS):
        peak = max(peak, next(samples))
    return peak


def memory_samples(root: psutil.Process) -> Iterator[int]:
    """Of the process tree, each when it is asked for."""
    before = {root}
    while True:
        tree = set()
        with suppress(psutil.NoSuchProcess):
            tree = {root, *root.children(recursive=True)}
        # Between fork and exec a child shows its parent's memory, which would count the JVM
        # twice. So a process counts from the second sample that it is in.
        yield sum(map(_resident, tree & before))
        before = tree


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0
