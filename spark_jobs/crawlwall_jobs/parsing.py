"""From the logs a user named to parsed lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from pathlib import Path

import polars as pl
from pyspark.sql import SparkSession

from crawlwall.logs.identify import find_logs
from crawlwall.logs.known_ranges import proxy_ranges
from crawlwall.logs.parse import parse
from crawlwall.logs.reader import Task
from crawlwall.logs.survey import Survey, survey_found
from crawlwall.model.scan import LogOptions
from crawlwall.settings import Settings
from crawlwall_jobs.session import spark_session

_BRIEF_BYTES = 2**30
_USUAL_PACKING = 15


@contextmanager
def spark_on_logs(
    options: LogOptions, settings: Settings, scratch: Path, master: str | None = None
) -> Iterator[tuple[SparkSession, Survey]]:
    """Refuse bad files at once, then count their lines while Spark starts."""
    proxy_ranges(options.trusted_proxies)
    found = find_logs(options, settings, scratch)
    origins = [log.origin for log in found.logs]
    size = sum(o.size or o.path.stat().st_size * _USUAL_PACKING for o in origins)
    with ThreadPool(1) as pool:
        pending = pool.apply_async(survey_found, (found,))
        with spark_session(settings, master, brief=size < _BRIEF_BYTES, shared=scratch) as spark:
            yield spark, pending.get()


def parsed(
    task: Task, options: LogOptions, headers: tuple[str, ...] = ()
) -> Iterator[pl.DataFrame]:
    proxies = proxy_ranges(options.trusted_proxies)
    for lines in task.lines():
        yield parse(lines, task.format, trusted_proxies=proxies, site=options.site, headers=headers)
