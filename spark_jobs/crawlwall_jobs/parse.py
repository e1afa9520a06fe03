"""`crawlwall parse`: each request as it was read, before any rule or masking."""

import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import polars as pl
import pyarrow as pa

from crawlwall.logs.bridge import Batches, for_each, for_spark
from crawlwall.logs.parse import REQUEST
from crawlwall.logs.reader import Task, plan, reading_errors
from crawlwall.model.scan import LogOptions
from crawlwall.settings import Settings
from crawlwall_jobs.parsing import parsed, spark_on_logs
from crawlwall_jobs.tables import copy_text

# JSON leaves these as they are, but a terminal may act on them.
_UNSAFE = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}
_ROWS = pa.schema({"file": pa.int32(), "line": pa.int64(), "value": pa.string()})


def run(
    options: LogOptions, settings: Settings, output: BinaryIO, warn: Callable[[str], None]
) -> None:
    with tempfile.TemporaryDirectory(prefix="crawlwall-") as folder:
        scratch = Path(folder)
        with spark_on_logs(options, settings, scratch) as (spark, survey), reading_errors():
            tasks = plan(survey, spark.sparkContext.defaultParallelism)
            rows = for_each(spark, tasks, partial(_rendered, options), _ROWS)
            if len({task.format for task in tasks}) > 1:
                rows = rows.repartition(1).sortWithinPartitions("file", "line")
            with (scratch / "rows").open("wb") as file:
                copy_text(rows.select("value").write.format("text"), file, scratch)
        for passed in survey.passed_over:
            warn(str(passed))
        with (scratch / "rows").open("rb") as rendered:
            _print(rendered, output, warn)


def _rendered(options: LogOptions, task: Task) -> Batches:
    """A request is a JSON object, a reject starts with `!`, and a skipped line is empty."""
    time = pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    request = pl.struct(time if name == "time" else name for name in REQUEST.names)
    value = pl.coalesce(
        pl.when("skip").then(pl.lit("")),
        pl.format("!{}:{}: {}", "source", "line", "reason"),
        request.struct.json_encode(),
    )
    for batch in parsed(task, options):
        yield from for_spark(batch.with_columns(value=value), _ROWS)


def _print(rendered: io.BufferedReader, output: BinaryIO, warn: Callable[[str], None]) -> None:
    for row in rendered:
        if row.startswith(b"{"):
            plain = row.isascii() and b"\x7f" not in row
            output.write(row if plain else row.decode().translate(_UNSAFE).encode())
        elif row.startswith(b"!"):
            warn(row[1:-1].decode())
