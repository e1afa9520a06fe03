"""From the user's arguments to a list of files, each of them once."""

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from crawlwall.logs.content import identity_of
from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.text import printable

SCAN_MARKER = ".crawlwall-scan"
"""A folder that holds a file of this name is the output of a scan."""
STANDARD_INPUT = "standard input"


@dataclass(frozen=True)
class Candidate:
    source: str
    path: Path
    named: bool
    """Given by its own name, and not found in a folder or by a glob."""
    cause: str | None = None
    """Why it cannot be read, when that is already known."""


def discover(arguments: Iterable[str], scratch: Path) -> list[Candidate]:
    """Files in the order given. What can be read only once is copied into `scratch`."""
    files: dict[object, Candidate] = {}
    visited: set[object] = set()
    for argument in dict.fromkeys(arguments):
        for found in _expand(argument, scratch, visited):
            key = identity_of(found.path) or found.path
            first = files.setdefault(key, found)
            files[key] = replace(first, named=first.named or found.named)
    return list(_told_apart(files.values()))


def _expand(argument: str, scratch: Path, visited: set[object]) -> Iterator[Candidate]:
    if not argument or "\0" in argument:
        raise UsageError(f"{argument!r} is not the name of a log. Give a file, a folder or a glob")
    if argument == "-":
        if sys.stdin is None:
            raise CrawlwallError(f"{STANDARD_INPUT} is closed. Pipe a log in, or name a file")
        yield Candidate(STANDARD_INPUT, _spool(sys.stdin.buffer, scratch), named=True)
        return
    # A trigger form has no shell to expand `~`.
    path = Path(argument if os.path.lexists(argument) else os.path.expanduser(argument))  # noqa: PTH111
    if os.path.lexists(path) or not re.search(r"[*?[]", argument):
        yield from _visit(path, scratch, visited)
        return
    matches = _glob(path)
    if not matches:
        raise CrawlwallError(f"{_shown(path)}: no file has this name or matches it. Check the path")
    for match in matches:
        yield from _visit(match, None, visited)


def _visit(path: Path, scratch: Path | None, visited: set[object]) -> Iterator[Candidate]:
    """`scratch` is given for a path that the user named: only such a pipe is read."""
    found = Candidate(_shown(path), Path(os.path.realpath(path)), named=scratch is not None)
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            if (identity := (status.st_dev, status.st_ino)) in visited:
                return
            visited.add(identity)
            if _is_scan(path):
                yield replace(found, named=False, cause="it is the output of a scan")
                return
            for child in sorted(path.iterdir(), key=_natural):
                if child.name != ".git":
                    yield from _visit(child, None, visited)
        elif stat.S_ISREG(status.st_mode) and status.st_nlink:
            yield found
        # A shell hands over a here-document as a file that is already deleted.
        elif scratch and (stat.S_ISFIFO(status.st_mode) or stat.S_ISREG(status.st_mode)):
            if (identity := (status.st_dev, status.st_ino)) not in visited:
                visited.add(identity)
                with path.open("rb") as pipe:
                    yield replace(found, path=_spool(pipe, scratch))
        else:
            yield replace(found, cause="it is a device, a socket or a pipe. Give a log file")
    except OSError as error:
        yield replace(found, cause=cause_of(error))


def cause_of(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "there is no such file or folder. Check the path"
    if isinstance(error, PermissionError):
        return "permission denied. Run as a user who may read it, or give a copy"
    return f"it cannot be read: {error.strerror or error}"


def _glob(pattern: Path) -> list[Path]:
    # The folders that exist are taken as they are spelt, brackets and all.
    base = next(parent for parent in pattern.parents if os.path.lexists(parent))
    try:
        matches = list(base.glob(str(pattern.relative_to(base))))
    except ValueError as error:
        raise UsageError(f"{_shown(pattern)}: {error}") from None

    def is_wanted(match: Path) -> bool:
        inside = match.relative_to(base)
        return ".git" not in inside.parts and not any(_is_scan(base / up) for up in inside.parents)

    return sorted(filter(is_wanted, matches), key=_natural)


def _is_scan(folder: Path) -> bool:
    return os.path.lexists(folder / SCAN_MARKER)


def _spool(stream: BinaryIO, scratch: Path) -> Path:
    try:
        scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=scratch, prefix="piped-", delete=False) as copy:
            shutil.copyfileobj(stream, copy)
    except OSError as error:
        raise CrawlwallError(
            f"piped input cannot be copied to {scratch}: {error.strerror}. Give it as a file"
        ) from None
    return Path(copy.name).absolute()


def _natural(path: Path) -> list[str]:
    """`access.log.2` comes before `access.log.10`."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), str(path)), str(path)]


def _shown(path: Path) -> str:
    return printable(os.fsencode(path).decode("utf-8", "backslashreplace"))


def _told_apart(files: Iterable[Candidate]) -> Iterator[Candidate]:
    """Two names can look the same once their odd characters are spelt out."""
    taken: set[str] = set()
    for file in files:
        source, number = file.source, 1
        while source in taken:
            number += 1
            source = f"{file.source} ({number})"
        taken.add(source)
        yield replace(file, source=source)
