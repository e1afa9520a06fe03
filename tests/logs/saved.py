"""Small logs saved as files, and what comes of reading them."""

import bz2
import gzip
import lzma
import tempfile
from collections import defaultdict
from pathlib import Path

import polars as pl
import pyarrow as pa

from crawlwall.logs.parse import parse
from crawlwall.logs.reader import plan
from crawlwall.logs.spans import read_spans
from crawlwall.logs.survey import survey
from crawlwall.model.scan import LogOptions
from crawlwall.settings import Settings

PACKERS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "bzip2": lambda data: bz2.compress(data, 1),
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "xz": lambda data: lzma.compress(data, preset=0),
}


def line(number=0, agent="Mozilla/5.0"):
    request = f'"GET /page/{number} HTTP/1.1" 200 512 "-" "{agent}"'
    return f"198.51.100.7 - - [10/Oct/2024:13:55:36 -0700] {request}"


def log(count=3, start=0):
    return "".join(f"{line(number)}\n" for number in range(start, start + count)).encode()


def save(path, content):
    """`content` is bytes, or a list of lines."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else "\n".join([*content, ""]).encode())
    return path


def surveyed(*logs, json_fields=None, scratch=None, **options):
    options = LogOptions(logs=tuple(map(str, logs)), **options)
    settings = Settings(json_fields=json_fields or {})
    return survey(options, settings, scratch or Path(tempfile.gettempdir()))


def names(found):
    return [Path(file.source).name for file in found.files]


def causes(found):
    return {Path(file.path).name: file.cause for file in found.passed_over}


def rows_of(found, parallelism=2):
    """What Spark's tasks would read, without Spark."""
    tasks = plan(found, parallelism)
    rows = [row for task in tasks for batch in read_spans(task.spans) for row in batch.to_pylist()]
    return sorted(rows, key=lambda row: (row["file"], row["line"]))


def texts(found, parallelism=2):
    return [row["text"] for row in rows_of(found, parallelism)]


def parsed(*surveys, **options):
    """Rows by file name and in line order, with `time` as UTC text."""
    utc = pl.col("time").dt.to_string("%F %T%.6f").str.replace(r"\.?0+$", "")
    by_file = defaultdict(list)
    for task in (task for found in surveys for task in plan(found, 2)):
        for lines in task.lines():
            for row in parse(lines, task.format, **options).with_columns(utc).to_dicts():
                by_file[Path(row["source"]).name].append(row)
    return {name: sorted(rows, key=lambda row: row["line"]) for name, rows in by_file.items()}


def outcome(row):
    return "skipped" if row["skip"] else row["reason"] or "request"


def part(row, expected):
    """The fields of a row that a test is about."""
    return {name: outcome(row) if name == "outcome" else row[name] for name in expected}


def check(rows, case):
    """Each line is a request unless its case gives another `outcome`."""
    for row, (text, fields) in zip(rows, case[1], strict=True):
        expected = {"outcome": "request", **fields}
        assert part(row, expected) == expected, (text[:300], part(row, expected), expected)
