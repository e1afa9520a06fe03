"""What a running job is doing, for whoever shows it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession


class Progress:
    def __init__(self) -> None:
        self.step = "Looking at the logs"
        self._context: SparkContext | None = None

    def begin(self, step: str) -> None:
        self.step = step

    @contextmanager
    def watching(self, spark: SparkSession) -> Iterator[None]:
        self._context = spark.sparkContext
        try:
            yield
        finally:
            self._context = None

    def describe(self) -> str:
        """Safe to call from another thread."""
        from py4j.protocol import Py4JError

        if not (context := self._context):
            return self.step
        try:
            tracker = context.statusTracker()
            stages = [s for s in map(tracker.getStageInfo, tracker.getActiveStageIds()) if s]
        except Py4JError, OSError:
            return self.step  # The job ended between two of these calls.
        done, tasks = sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)
        return f"{self.step}, {done} of {tasks} parts done" if done else self.step
