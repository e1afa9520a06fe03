import subprocess
import sys

import pyarrow as pa
import pytest

from crawlwall.logs import reader
from crawlwall.logs.bridge import as_table, for_each
from crawlwall.logs.reader import plan, reading_errors
from crawlwall.model.errors import CrawlwallError
from tests.logs.saved import PACKERS, line, log, save, surveyed

CAPPED = """
import resource, sys
from pathlib import Path
from tests.logs.saved import rows_of, surveyed
used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 300 * 2**20,) * 2)
print([(len(row["text"]), row["too_long"]) for row in rows_of(surveyed(sys.argv[1]))])
"""


LINES = pa.schema({"source": pa.string(), "line": pa.int64(), "text": pa.string()})


def in_spark(spark, found):
    def read(task):
        return (each for batch in task.lines() for each in as_table(batch, LINES).to_batches())

    return for_each(spark, plan(found, 2), read, LINES)


def sizes(tasks):
    return [sum(span.end.offset - span.start.offset for span in task.spans) for task in tasks]


def with_gigabyte_line(path, packing=None):
    if packing:
        pack = PACKERS[packing]
        return save(path, pack(b"x" * 2**24) * 64 + pack(b"\n" + log(2)))
    with path.open("wb") as file:
        file.seek(2**30)
        file.write(b"\n" + log(2))
    return path


def test_spark_reads_every_line_in_the_order_of_files_and_lines(spark, tmp_path):
    contents = {"1 [a].log": log(30_000), "2.gz": PACKERS["gzip"](log(30_000))}
    contents |= {f"_small-{number}": log(2, number) for number in range(300)}
    paths = [save(tmp_path / name, content) for name, content in contents.items()]
    lines = in_spark(spark, surveyed(*paths))

    expected = [(str(path), n + 1, line(n)) for path in paths[:2] for n in range(30_000)]
    for start, path in enumerate(paths[2:]):
        expected += [(str(path), n + 1, line(start + n)) for n in range(2)]
    assert [tuple(row.values()) for row in lines.toArrow().to_pylist()] == expected


def test_a_failure_in_a_worker_names_the_file(spark, tmp_path):
    lines = in_spark(spark, surveyed(path := save(tmp_path / "访问.log", log())))
    path.unlink()
    with pytest.raises(CrawlwallError) as failure, reading_errors():
        lines.write.parquet(str(tmp_path / "out"))
    assert str(failure.value).startswith(f"{path}: it was removed")
    assert "\n" not in str(failure.value)


def test_other_failures_are_left_as_they_are():
    with pytest.raises(KeyError), reading_errors():
        raise KeyError("ours")


@pytest.mark.parametrize("packing", [None, "gzip", "zstd"])
def test_a_gigabyte_line_is_read_under_a_memory_cap(tmp_path, pytestconfig, monkeypatch, packing):
    # Arrow's own allocator reserves a gigabyte that it never touches, and the cap would count it.
    monkeypatch.setenv("ARROW_DEFAULT_MEMORY_POOL", "system")
    command = [sys.executable, "-c", CAPPED, with_gigabyte_line(tmp_path / "a", packing)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert done.stdout.strip() == str([(1024, True), *[(len(line()), False)] * 2]), done.stderr


def test_a_batch_of_blank_lines_has_no_more_rows_than_any_other(tmp_path):
    [task] = plan(surveyed(save(tmp_path / "a", log(200) + b"\n" * 400_000)), 1)
    assert max(map(len, task.lines())) == 100_000


def test_tasks_are_few_and_even(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_TASK_BYTES", 8 * 2**20)
    save(tmp_path / "large", log(200_000))
    for number in range(200):
        save(tmp_path / f"small-{number}", log(100, number))
    tasks = plan(surveyed(tmp_path), 2)
    assert len(tasks) == 4
    assert max(sizes(tasks)) < 1.3 * min(sizes(tasks))


@pytest.mark.parametrize(("packing", "count"), [("gzip", 3), ("zstd", 3), ("bzip2", 1)])
def test_one_archive_is_spread_over_tasks_when_it_unpacks_quickly(tmp_path, packing, count):
    tasks = plan(surveyed(save(tmp_path / "a", PACKERS[packing](log(10_000)) * 9)), 3)
    assert len(tasks) == count
