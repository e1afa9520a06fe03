import gzip
import io
import json
import random
import tarfile
import zipfile

import pytest

from crawlwall.model.errors import CrawlwallError, UsageError
from tests.logs.saved import causes, line, log, names, save, surveyed

NGINX_ERRORS = (
    b'2024/10/10 13:55:36 [error] 7#7: *1 open() failed, client: 198.51.100.7, request: "GET / '
    b'HTTP/1.1"\n'
) * 3


def tarred():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("a.log")
        member.size = len(log(50))
        archive.addfile(member, io.BytesIO(log(50)))
    return file.getvalue()


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.log", log(50))
    return file.getvalue()


NOT_LOGS = {
    "nginx-errors": (NGINX_ERRORS, "an error log"),
    "apache-errors": (b"[Thu Oct 10 13:55:36.1 2024] [core:error] [pid 1] AH1: no\n", "error log"),
    "packed-errors": (gzip.compress(NGINX_ERRORS), "an error log"),
    "binary": (random.Random(1).randbytes(300_000), "a binary file"),
    "zeros": (bytes(300_000), "a binary file"),
    "prose": (b"Dear reader,\nthis is no log.\n", "no known format.*--log-format"),
    "tar": (tarred(), "a tar archive. Unpack"),
    "tgz": (gzip.compress(tarred()), "a tar archive. Unpack"),
    "zip": (zipped(), "a zip archive. Unpack"),
    "twice": (gzip.compress(gzip.compress(log())), "compressed twice"),
    "cr": (log().replace(b"\n", b"\r"), "CR alone"),
    "utf16-unmarked": (log().decode().encode("utf-16-le"), "UTF-16 without a byte-order mark"),
    "utf32": (log().decode().encode("utf-32"), "UTF-32"),
    "one-long-line": (b"x" * 300_000, "only lines longer than 128 KiB"),
    "docker": (
        json.dumps({"log": line() + "\n", "stream": "stdout"}, separators=(",", ":")).encode(),
        "Docker's json-file wrapper.*docker logs",
    ),
    "cri": (b"2024-10-10T13:55:36.123456789Z stdout F " + log(1), "prefix.*kubectl logs"),
    "other-json": (b'{"when":1728568536,"who":"198.51.100.7"}\n', "JSON.*json_fields"),
    "json-list": (json.dumps([{"ip": "::1"}], indent=2).encode(), "not one object a line"),
    "no-offset": (b'{"time":"2024-10-10 13:55:36","ip":"::1","uri":"/"}\n', "time with an offset"),
    "text-no-offset": (b'::1 - - [10/Oct/2024:13:55:36] "GET / HTTP/1.1" 200 1\n', "no offset"),
    "w3c-no-date": (b"#Fields: time c-ip\n13:55:36 198.51.100.7\n", "lacks date, time or c-ip"),
}


@pytest.mark.parametrize("name", NOT_LOGS)
def test_what_is_no_log_is_refused_when_named_and_passed_over_in_a_folder(tmp_path, name):
    content, cause = NOT_LOGS[name]
    good, bad = save(tmp_path / "good.log", log()), save(tmp_path / name, content)
    with pytest.raises(CrawlwallError, match=f"{name}: .*{cause}") as refusal:
        surveyed(tmp_path, good, bad)
    for argument in (tmp_path, tmp_path / "*"):
        found = surveyed(argument)
        assert names(found) == ["good.log"]
        assert str(refusal.value) == f"{bad}: {causes(found)[name]}"


@pytest.mark.parametrize(
    "content", [b"", b"\r\n \n", b"\xef\xbb\xbf", b"\xff\xfe", gzip.compress(b"")]
)
def test_an_empty_file_is_an_error_only_when_alone(tmp_path, content):
    empty = save(tmp_path / "empty.log", content)
    assert "empty" in causes(surveyed(empty, save(tmp_path / "a.log", log())))["empty.log"]
    with pytest.raises(CrawlwallError, match=r"empty\.log: it is empty"):
        surveyed(empty)


def test_a_folder_without_a_log_lists_why(tmp_path):
    with pytest.raises(CrawlwallError, match="there is no file in it"):
        surveyed(tmp_path)
    save(tmp_path / "error.log", NGINX_ERRORS)
    save(tmp_path / "x.log", b"")
    with pytest.raises(
        CrawlwallError, match=r"error\.log: it is an error.*\n.*x\.log: it is empty"
    ):
        surveyed(tmp_path)


@pytest.mark.parametrize(
    "start",
    [
        b"junk\n" * 5000,
        b"x" * 5_000_000 + b"\n",
        bytes(500_000),
        NGINX_ERRORS * 300,
        b"\n" * 99_999,
    ],
    ids=["junk", "huge", "hole", "errors", "blank"],
)
def test_a_log_is_recognised_after_a_bad_start(tmp_path, start):
    save(tmp_path / "a.log", start + log(300))
    assert surveyed(tmp_path).files[0].format.name == "combined"


def test_a_file_that_only_quotes_a_request_is_read_only_when_named(tmp_path):
    notes = save(tmp_path / "notes", b"something else\n" * 99 + log(1))
    save(tmp_path / "a.log", log())
    assert names(surveyed(tmp_path)) == ["a.log"]
    assert names(surveyed(notes)) == ["notes"]


def test_a_forced_format_that_no_line_fits_says_what_would(tmp_path):
    with pytest.raises(CrawlwallError, match=r"no line fits --format alb\. It looks like combined"):
        surveyed(save(tmp_path / "a.log", log()), format="alb")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "nope"}, "Choose from alb, caddy"),
        ({"format": "alb", "log_format": "%h %t"}, "not both"),
        ({"json_fields": {"agent": "ua"}}, "json_fields: agent .* user_agent"),
    ],
)
def test_wrong_options_are_refused_before_any_file_is_opened(options, cause):
    with pytest.raises(UsageError, match=cause):
        surveyed("missing.log", **options)
