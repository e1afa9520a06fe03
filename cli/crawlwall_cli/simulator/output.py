"""Writes a simulated log and its labels: whole or not at all, and over nobody else's file."""

import gzip
import hashlib
from collections.abc import Callable
from contextlib import nullcontext
from itertools import count, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall_cli.simulator.formats import FORMATS, Format
from crawlwall_cli.simulator.formats.details import Clock
from crawlwall_cli.simulator.traffic import seconds
from crawlwall_cli.simulator.visitors import KINDS


def labels_path(log: Path) -> Path:
    return log.with_name(f"{log.name}.labels.csv")


def write_log(
    path: Path,
    lines: int,
    seed: int = 0,
    format: str = "combined",  # noqa: A002
    advance: Callable[[int], None] = lambda lines: None,
) -> None:
    """Write `lines` requests, after the format's header if it has one, and the labels beside."""
    if format not in FORMATS:
        raise UsageError(f"unknown format {format!r}; use one of {', '.join(FORMATS)}")
    if lines < 1:
        raise UsageError(f"a log needs at least 1 line, not {lines}")
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name a file, such as {path / 'access.log'}")
    if path.suffix.lower() in (".bz2", ".xz", ".zip", ".zst"):
        raise UsageError(f"{path.suffix} is not written; end the name with .gz to compress")
    targets = (path, labels_path(path))
    receipt = path.with_name(f".{path.name}.simulated")
    _own_digests(targets, receipt)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".simulating-", dir=path.parent) as folder:
        log, labels, new_receipt = (Path(folder, file.name) for file in (*targets, receipt))
        _write(log, labels, lines, seed, FORMATS[format], advance)
        # The receipt goes first and still lists the old files, so a run cut short between these
        # renames leaves nothing that the next would take for a stranger's.
        digests = [_digest(log), _digest(labels), *_own_digests(targets, receipt)]
        new_receipt.write_text("".join(f"{digest}\n" for digest in dict.fromkeys(digests)))
        for draft in (new_receipt, labels, log):
            draft.replace(path.with_name(draft.name))


def _write(
    log: Path, labels: Path, lines: int, seed: int, layout: Format, advance: Callable[[int], None]
) -> None:
    numbers = count(1)
    with (
        labels.open("w", encoding="ascii", newline="") as table,
        log.open("wb") as file,
        # With no name and no time in the archive, its bytes depend on the seed alone.
        gzip.GzipFile("", "wb", 4, file, mtime=0)
        if log.suffix.lower() == ".gz"
        else nullcontext(file) as out,
    ):
        table.write("client,kind,is_crawler\n")
        out.write(layout.header.encode())
        for second in seconds(lines, seed):
            rendered = map(layout.line, second.requests, repeat(Clock(second.epoch)), numbers)
            out.write(("\n".join(rendered) + "\n").encode())
            for first in second.newcomers:
                is_crawler = "true" if KINDS[first.kind].is_crawler else "false"
                table.write(f"{first.client},{first.kind},{is_crawler}\n")
            advance(len(second.requests))


def _own_digests(targets: tuple[Path, ...], receipt: Path) -> list[str]:
    """The digests of the targets that exist. Each must be just as an earlier run left it."""
    written = receipt.read_text(errors="replace").split() if receipt.is_file() else []
    digests = []
    for target in targets:
        if not (target.exists() or target.is_symlink()):
            continue
        may_be_ours = written and target.is_file() and not target.is_symlink()
        if not may_be_ours or (digest := _digest(target)) not in written:
            raise CrawlwallError(
                f"{target} exists and is not the unchanged output of an earlier simulation; "
                "remove it or choose another name"
            )
        digests.append(digest)
    return digests


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
