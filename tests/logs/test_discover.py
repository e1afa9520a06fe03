import gzip
import io
import os
import sys
import threading

import pytest

from crawlwall.model.errors import CrawlwallError, UsageError
from tests.logs.saved import causes, line, log, names, save, surveyed, texts


@pytest.mark.parametrize(
    "name",
    ["a b.log", "[1].log", "a,b.log", "访问.log", "_a.log", ".a.log", "a*?{x}.log", "%20:.gz"],
)
def test_an_odd_name_is_read_by_itself_and_in_its_folder(tmp_path, name):
    path = save(tmp_path / name, log())
    assert names(surveyed(tmp_path)) == [name]
    save(tmp_path / "1.log", log())
    assert names(surveyed(path)) == [name]


def test_sources_are_printable_and_unique(tmp_path):
    for name in (b"caf\xe9.log", b"caf\\xe9.log", b"two\nlines\x1b.log"):
        save(tmp_path / os.fsdecode(name), log())
    expected = ["caf\\xe9.log", "caf\\xe9.log (2)", "two\\nlines\\x1b.log"]
    assert names(surveyed(tmp_path)) == expected


def test_a_name_that_is_not_utf8_can_be_given_by_itself(tmp_path):
    path = save(tmp_path / os.fsdecode(b"caf\xe9.log"), log())
    assert names(surveyed(path)) == ["caf\\xe9.log"]


def test_a_file_counts_once_by_any_spelling_or_link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = save(tmp_path / "logs" / "a.log", log())
    (tmp_path / "soft.log").symlink_to(path)
    (tmp_path / "hard.log").hardlink_to(path)
    (tmp_path / "logs" / "loop").symlink_to(tmp_path)
    found = surveyed("logs/a.log", path, "./logs/../logs/a.log", "soft.log", ".", "**/*.log")
    assert [file.source for file in found.files] == ["logs/a.log"]


def test_rotated_files_come_in_the_order_of_their_numbers(tmp_path):
    expected = ["access.log", "access.log.2", "access.log.10"]
    for name in expected:
        save(tmp_path / name, log())
    assert names(surveyed(tmp_path)) == expected


@pytest.mark.parametrize("argument", ["", "**/*.log", "*"])
def test_earlier_output_and_git_are_left_alone(tmp_path, argument):
    for name in ("deep/er/a.log", "out/b.log", "out/more/c.log", ".git/d.log"):
        save(tmp_path / name, log())
    save(tmp_path / "out" / ".crawlwall-scan", b"")
    assert names(surveyed(tmp_path / argument)) == ["a.log"]


def test_a_glob_works_inside_a_folder_with_brackets(tmp_path):
    save(tmp_path / "logs [old]" / "a.log", log())
    save(tmp_path / "logs [old]" / "b.txt", log())
    assert names(surveyed(tmp_path / "logs [old]" / "*.log")) == ["a.log"]


def test_pipes_and_broken_links_in_a_folder_are_passed_over(tmp_path):
    save(tmp_path / "a.log", log())
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "gone").symlink_to(tmp_path / "nowhere")
    said = causes(surveyed(tmp_path))
    assert "pipe" in said["pipe"]
    assert "no such file" in said["gone"]


@pytest.mark.parametrize("data", [log(), gzip.compress(log())], ids=["plain", "gzip"])
def test_standard_input_is_read_once(tmp_path, monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    found = surveyed("-", "-", scratch=tmp_path)
    assert (names(found), texts(found)) == (["standard input"], [line(0), line(1), line(2)])


def test_a_named_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[log(2000)], daemon=True).start()
    assert len(texts(surveyed(pipe, scratch=tmp_path / "scratch"))) == 2000


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("missing.log", "missing.log: there is no such file"),
        ("none*.log", r"none\*.log: no file has this name or matches it"),
        ("/dev/zero", "/dev/zero: it is a device"),
    ],
)
def test_a_wrong_argument_is_an_error_even_beside_a_good_log(tmp_path, argument, cause):
    with pytest.raises(CrawlwallError, match=cause):
        surveyed(save(tmp_path / "a.log", log()), tmp_path / argument)


def test_an_empty_argument_is_not_the_current_folder():
    with pytest.raises(UsageError, match="not the name of a log"):
        surveyed("")
