"""`crawlwall parse`: each request as it was read, before any rule or masking."""

import io
import tempfile
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import BinaryIO

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.parse import REQUEST_FIELDS
from crawlwall.logs.reader import reading_errors, source_names
from crawlwall.model.scan import LogOptions
from crawlwall.reports.csv_cells import iso_time
from crawlwall.settings import Settings
from crawlwall_jobs.parsing import parsed_lines, spark_on_logs
from crawlwall_jobs.tables import copy_text

# JSON leaves these as they are, but a terminal may act on them.
_UNSAFE = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


def run(
    options: LogOptions, settings: Settings, output: BinaryIO, warn: Callable[[str], None]
) -> None:
    with tempfile.TemporaryDirectory(prefix="crawlwall-") as folder:
        scratch = Path(folder)
        with spark_on_logs(options, settings, scratch) as (spark, survey), reading_errors():
            frames = [frame for _, frame in parsed_lines(spark, survey, options)]
            rows = reduce(DataFrame.union, frames).select("source", "line", _rendered())
            if len(frames) > 1:
                rows = rows.repartition(1).sortWithinPartitions(
                    F.array_position(source_names(survey), F.col("source")), "line"
                )
            with (scratch / "rows").open("wb") as file:
                copy_text(rows.select("value").write.format("text"), file, scratch)
        for passed in survey.passed_over:
            warn(str(passed))
        with (scratch / "rows").open("rb") as rendered:
            _print(rendered, output, warn)


def _rendered() -> Column:
    """A request is a JSON object, a reject starts with `!`, and a skipped line is empty."""
    fields = [iso_time(F.col(n)).alias(n) if n == "time" else n for n in REQUEST_FIELDS]
    return (
        F.when(F.col("skip"), "")
        .when(F.col("reason").isNull(), F.to_json(F.struct(*fields), {"ignoreNullFields": "false"}))
        .otherwise(F.format_string("!%s:%d: %s", "source", "line", "reason"))
        .alias("value")
    )


def _print(rendered: io.BufferedReader, output: BinaryIO, warn: Callable[[str], None]) -> None:
    for row in rendered:
        if row.startswith(b"{"):
            plain = row.isascii() and b"\x7f" not in row
            output.write(row if plain else row.decode().translate(_UNSAFE).encode())
        elif row.startswith(b"!"):
            warn(row[1:-1].decode())
