"""Show a job's progress: a spinner on a terminal, and otherwise a line now and then."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Event, Thread

from crawlwall_cli.terminal import err
from crawlwall_jobs.progress import Progress

_LINE_EVERY_SECONDS = 10


@contextmanager
def shown_progress() -> Iterator[Progress]:
    progress, finished, began = Progress(), Event(), time.monotonic()
    spinner = err.status(progress.step, refresh_per_second=4) if err.is_terminal else None

    def show() -> None:
        while not finished.wait(0.5 if spinner else _LINE_EVERY_SECONDS):
            text = f"{progress.describe()} ({time.monotonic() - began:.0f} s)"
            spinner.update(text) if spinner else err.print(text)

    with spinner or nullcontext():
        Thread(target=show, daemon=True).start()
        try:
            yield progress
        finally:
            finished.set()
