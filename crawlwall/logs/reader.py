"""Surveyed logs as tasks that read numbered lines.

Spark's own text reader runs out of memory on a huge line, hides names that begin with `_` or `.`,
takes brackets for globs and cannot number lines, so Python workers do the reading.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from crawlwall.logs.bridge import evened
from crawlwall.logs.formats.base import Format
from crawlwall.logs.spans import Cut, Span, read_spans
from crawlwall.logs.survey import LogFile, Section, Survey
from crawlwall.model.errors import CrawlwallError

MAX_TASK_BYTES = 256 * 1024 * 1024
MIN_TASK_BYTES = 1024 * 1024
# A task unpacks and discards all that lies before its span. That is quick for gzip and zstd, but
# bzip2 and xz unpack little faster than lines are parsed.
MAX_SPANS = {None: 8, "gzip": 8, "zstd": 8, "bzip2": 1, "xz": 2}


class Task(NamedTuple):
    number: int
    format: Format
    spans: list[Span]
    sources: dict[int, str]
    """By a file's number."""

    def lines(self) -> Iterator[pl.DataFrame]:
        """Batches of what `parse` takes, and each line's `file`."""
        for batch in evened(read_spans(self.spans)):
            source = pl.col("file").replace_strict(self.sources)
            yield batch.with_columns(source=source)


@contextmanager
def reading_errors() -> Iterator[None]:
    """Wrap Spark actions in this, and a file that fails in a worker raises its own error."""
    try:
        yield
    except CrawlwallError:
        raise
    except Exception as error:
        said = re.search(
            r"^crawlwall\.[\w.]+\.(?:CrawlwallError|DamagedArchive): (.+)", str(error), re.M
        )
        if not said:
            raise
        raise CrawlwallError(said[1]) from None


def plan(survey: Survey, parallelism: int) -> list[Task]:
    """Those of one format are of about equal size, and in the order of files and lines."""
    steps: dict[Format, list[Span]] = defaultdict(list)
    for number, file in enumerate(survey.files):
        for section in file.sections:
            cuts = pairwise(_usable_cuts(file, section, parallelism))
            steps[section.format] += (Span(number, file.origin, *pair) for pair in cuts)
    shares = (
        (layout, s) for layout, spans in steps.items() for s in _share_out(spans, parallelism)
    )
    return [
        Task(number, layout, spans, {span.file: survey.files[span.file].source for span in spans})
        for number, (layout, spans) in enumerate(shares)
    ]


def _usable_cuts(file: LogFile, section: Section, parallelism: int) -> list[Cut]:
    if file.origin.size is not None:
        return section.cuts
    parts = min(parallelism, MAX_SPANS[file.origin.packing])
    first_in_part = {cut.offset * parts // file.bytes: cut for cut in reversed(section.cuts)}
    return sorted({*first_in_part.values(), section.cuts[-1]})


def _share_out(steps: list[Span], parallelism: int) -> list[list[Span]]:
    total = sum(step.end.offset - step.start.offset for step in steps)
    count = parallelism * math.ceil(total / MAX_TASK_BYTES / parallelism)
    count = min(count, math.ceil(total / MIN_TASK_BYTES))
    tasks: dict[int, list[Span]] = defaultdict(list)
    done = 0
    for step in steps:
        size = step.end.offset - step.start.offset
        task = tasks[min((done + size // 2) * count // total, count - 1)]
        if task and (task[-1].file, task[-1].end) == (step.file, step.start):
            task[-1] = task[-1]._replace(end=step.end)
        else:
            task.append(step)
        done += size
    return list(tasks.values())
