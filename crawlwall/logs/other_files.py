"""What a file is when it is no access log, and what to do about it."""

import codecs
import re

from crawlwall.logs.packing import MAGIC
from crawlwall.model.lines import Reason

EMPTY = "it is empty. Give a log that holds requests"

_ARCHIVES = {b"PK\x03\x04": "zip", b"7z\xbc\xaf": "7z", b"Rar!\x1a": "rar", b"\x04\x22M\x18": "lz4"}
_ERROR_LINE = re.compile(
    r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d \[[a-z]+\] "  # nginx
    r"|\[\w{3} \w{3} [ \d]\d [\d:.]+ \d{4}\] \[[\w:-]+\] "  # Apache
)
# Runtimes cut lines at 16 KiB, so a visitor could choose how a line of such a file begins.
_CONTAINER_FILES = {
    rb'\{"log":".*"stream":"std': "Docker's json-file wrapper. Save the log with `docker logs`",
    rb"\S{20,40} std(?:out|err) [FP] ": "a container runtime's prefix. Save it with `kubectl logs`",
}


def unreadable(head: bytes) -> str | None:
    """Why a file must not be read as lines, even if some of it looks like a log."""
    kind = next((name for magic, name in _ARCHIVES.items() if head.startswith(magic)), None)
    if kind or head[257:263] in (b"ustar\0", b"ustar "):
        return f"it is a {kind or 'tar'} archive. Unpack it and give the files"
    if head.startswith(tuple(MAGIC)):
        return "it was compressed twice. Unpack it once"
    for pattern, cause in _CONTAINER_FILES.items():
        if re.match(pattern, head.removeprefix(codecs.BOM_UTF8)):
            return f"each line has {cause}"
    text = head.strip()
    if b"\n" not in text and b"\0" not in text and b"\r" in text and head.count(b"\r") > 1:
        return r"its lines end in CR alone. Convert them, as with tr '\r' '\n'"
    return None


def other_log(sample: list[str]) -> str | None:
    if 4 * sum(1 for line in sample if _ERROR_LINE.match(line)) > len(sample):
        return "it is an error log, not an access log. Give the server's access log"
    return None


def not_lines(head: bytes, sample: list[str]) -> str | None:
    if re.match(rb"\0{0,3}(?:[\t-~]\0{1,3}){16}", head):
        return "it is UTF-16 without a byte-order mark, or UTF-32. Save it as UTF-8"
    if re.search(rb"[\0-\x08\x0e-\x1a]", head):
        return "it is a binary file, not an access log. Give the server's text log"
    if not sample:
        return f"it has only lines {Reason.TOO_LONG}. Give a log with one request on each line"
    return None
