import codecs
import gzip
import os
import shutil

import pytest

from crawlwall.logs import spans
from crawlwall.logs.identify import find_logs
from crawlwall.logs.reader import plan
from crawlwall.logs.survey import survey_found
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.scan import LogOptions
from crawlwall.settings import Settings
from tests.logs.saved import PACKERS, causes, line, log, names, save, surveyed, texts

LINES = [line(0), line(1, "浏览器 \u2028\x85"), line(2)]
CLEAN = "".join(f"{each}\n" for each in LINES)
AS_SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "crlf twice": CLEAN.replace("\n", "\r\r\n").encode(),
    "mark": CLEAN.encode("utf-8-sig"),
    "joined marks": b"".join(f"{each}\n".encode("utf-8-sig") for each in LINES),
    "no last newline": CLEAN.encode()[:-1],
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "packed utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "padded gzip": gzip.compress(CLEAN.encode()) + bytes(512),
    **{name: pack(CLEAN.encode()) for name, pack in PACKERS.items()},
    **{
        f"joined {name}": pack(CLEAN.encode()[:50]) + pack(b"") + pack(CLEAN.encode()[50:])
        for name, pack in PACKERS.items()
    },
}
MANY = 30_000  # About 3 MB, so there are several cuts.
EXPECTED = [line(number) for number in range(MANY)]


@pytest.mark.parametrize("how", AS_SAVED)
def test_a_log_gives_the_same_lines_however_it_was_saved(tmp_path, how):
    found = surveyed(save(tmp_path / "access.log.1", AS_SAVED[how]))
    assert (texts(found), found.files[0].lines) == (LINES, 3)


@pytest.mark.parametrize("packing", [*PACKERS, "utf-16"])
def test_a_large_packed_log_is_read_exactly(tmp_path, packing):
    pack = PACKERS.get(packing, lambda data: data.decode().encode(packing))
    assert texts(surveyed(save(tmp_path / "a", pack(log(MANY)))), 3) == EXPECTED


@pytest.mark.parametrize("packing", PACKERS)
def test_a_truncated_archive_is_an_error_even_in_a_folder(tmp_path, packing):
    save(tmp_path / "good.log", log())
    first, second = PACKERS[packing](log(3000)), PACKERS[packing](log(3000, 3000))
    whole = first + second
    for size in (12, 100, len(first) - 1, len(first) + 3, len(first) + 200, len(whole) - 1):
        save(tmp_path / "cut", whole[:size])
        with pytest.raises(CrawlwallError, match=f"cut: this {packing} archive is truncated"):
            surveyed(tmp_path)


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("place", [1, 5])
def test_a_damaged_later_part_of_an_archive_is_an_error(tmp_path, packing, place):
    second = bytearray(PACKERS[packing](log(3000, 3000)))
    second[place // 2 : place * 4] = b"\xff" * (place * 4 - place // 2)
    with pytest.raises(CrawlwallError, match=f"this {packing} archive is (corrupt|truncated)"):
        surveyed(save(tmp_path / "a", PACKERS[packing](log(3000)) + second))


def test_a_truncated_error_log_is_only_passed_over(tmp_path):
    errors = "".join(f"2024/10/10 13:55:36 [error] 7#7: *{n} failed\n" for n in range(5000))
    save(tmp_path / "error.log.gz", gzip.compress(errors.encode())[:-20])
    save(tmp_path / "a.log", log())
    assert "error log" in causes(surveyed(tmp_path))["error.log.gz"]


@pytest.mark.parametrize(
    ("plain", "packed", "read"),
    [
        (log(9), log(9), ["x.log"]),
        (log(9), log(5), ["x.log"]),
        (log(5), log(9), ["x.log.gz"]),
        (log(9), log(9, start=1), ["x.log", "x.log.gz"]),
    ],
    ids=["same", "grown", "part", "other"],
)
def test_a_log_beside_its_own_archive_counts_once(tmp_path, plain, packed, read):
    save(tmp_path / "x.log", plain)
    save(tmp_path / "x.log.gz", gzip.compress(packed))
    found = surveyed(tmp_path)
    assert names(found) == read
    assert len(found.passed_over) == 2 - len(read)


def test_equal_logs_under_other_names_are_both_read(tmp_path):
    assert len(surveyed(*(save(tmp_path / name, log()) for name in "ab")).files) == 2


def grow(path):
    with path.open("ab") as file:
        file.write(log(10, MANY))


def rename(path):
    path.rename(path.with_name("access.log.1"))
    save(path, log(MANY, 7))


def copy_and_truncate(path):
    shutil.copy(path, path.with_name("access.log.1"))
    os.truncate(path, 0)
    grow(path)


def compress(path):
    save(path.with_name("access.log.1.gz"), gzip.compress(path.read_bytes(), 1))
    path.unlink()


@pytest.mark.parametrize("change", [grow, rename, copy_and_truncate, compress])
@pytest.mark.parametrize("before_survey", [True, False])
def test_a_log_that_grows_or_rotates_is_read_as_it_was(tmp_path, change, before_survey):
    path = save(tmp_path / "access.log", log(MANY))
    logs = find_logs(LogOptions(logs=(str(path),)), Settings(), tmp_path)
    if before_survey:
        change(path)
    found = survey_found(logs)
    if not before_survey:
        change(path)
    assert (texts(found), found.files[0].lines) == (EXPECTED, MANY)


def test_copytruncate_in_the_middle_of_a_task_loses_nothing(tmp_path):
    path = save(tmp_path / "access.log", log(MANY))
    [task] = plan(surveyed(path), 1)
    batches = spans.read_spans(task.spans)
    first = next(batches)
    copy_and_truncate(path)
    assert [text for each in (first, *batches) for text in each["text"].to_pylist()] == EXPECTED


def test_a_swapped_link_is_read_as_it_was(tmp_path):
    link = tmp_path / "current"
    link.symlink_to(save(tmp_path / "old" / "a.log", log()))
    found = surveyed(link)
    link.unlink()
    link.symlink_to(save(tmp_path / "new" / "a.log", log(3, 7)))
    assert texts(found) == EXPECTED[:3]


@pytest.mark.parametrize(
    "content",
    [b"", log(MANY // 2), log(MANY, 1), log(MANY).replace(b"/page/29000", b"/PAGE/29000")],
    ids=["emptied", "halved", "replaced", "edited"],
)
def test_a_log_rewritten_without_a_copy_is_an_error(tmp_path, content):
    found = surveyed(path := save(tmp_path / "access.log", log(MANY)))
    save(path, content)
    with pytest.raises(CrawlwallError, match=r"access\.log: it was removed, emptied or rewritten"):
        texts(found)
