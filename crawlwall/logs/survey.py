"""One pass over every log, without Spark: its lines are counted, and places to cut it are noted."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path

from isal.isal_zlib import crc32

from crawlwall.logs.blocks import aligned, count_lines
from crawlwall.logs.content import Content, Origin, checksum_of
from crawlwall.logs.formats.base import Format
from crawlwall.logs.formats.registry import layout_changes
from crawlwall.logs.identify import Found, Log, find_logs
from crawlwall.logs.spans import Cut
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.scan import LogOptions
from crawlwall.model.summary import PassedOver
from crawlwall.settings import Settings

MAX_LAYOUTS = 20
"""In one file. Each is a query of its own."""


@dataclass(frozen=True)
class Section:
    """A run of lines in one layout, from its first cut to its last."""

    format: Format
    cuts: list[Cut]


@dataclass(frozen=True)
class LogFile:
    origin: Origin
    sections: list[Section]

    @property
    def source(self) -> str:
        return self.origin.source

    @property
    def format(self) -> Format:
        return self.sections[0].format

    @property
    def end(self) -> Cut:
        return self.sections[-1].cuts[-1]

    @property
    def lines(self) -> int:
        return self.end.lines

    @property
    def bytes(self) -> int:
        """After unpacking."""
        return self.end.offset


@dataclass(frozen=True)
class Survey:
    files: list[LogFile]
    passed_over: list[PassedOver]


def survey(options: LogOptions, settings: Settings, scratch: Path) -> Survey:
    return survey_found(find_logs(options, settings, scratch))


def survey_found(found: Found) -> Survey:
    # This pool's threads, unlike an executor's, do not hold up the exit after Ctrl-C.
    with ThreadPool(min(len(found.logs), os.cpu_count() or 1, 8)) as pool:
        files = list(pool.imap(_survey_file, found.logs))
    copies = dict(_copies(files))
    return Survey(
        [file for file in files if file.source not in copies],
        found.passed_over + [PassedOver(path=path, cause=cause) for path, cause in copies.items()],
    )


def _survey_file(log: Log) -> LogFile:
    at = Cut(0, 0, 0)
    sections = [Section(log.format, [at])]
    layouts = {log.format}
    inside_line = False
    with closing(Content(log.origin)) as content:
        for block in aligned(content.read(0, log.origin.size)):
            done = 0
            for place, layout in layout_changes(log.format, block):
                if layout != sections[-1].format and (place or not inside_line):
                    at, done = _after(at, block[done:place]), place
                    sections[-1].cuts.append(at)
                    sections.append(Section(layout, [at]))
                    layouts.add(layout)
            if len(layouts) > MAX_LAYOUTS:
                raise CrawlwallError(
                    f"{log.origin.source}: it has over {MAX_LAYOUTS} different #Fields lines. "
                    "Split it into several files"
                )
            at, inside_line = _after(at, block[done:]), not block.endswith(b"\n")
            if not inside_line:
                sections[-1].cuts.append(at)
    if inside_line:
        sections[-1].cuts.append(at._replace(lines=at.lines + 1))
    return LogFile(log.origin, [each for each in sections if each.cuts[0] != each.cuts[-1]])


def _after(cut: Cut, block: bytes) -> Cut:
    return Cut(cut.offset + len(block), cut.lines + count_lines(block), crc32(block, cut.checksum))


def _copies(files: list[LogFile]) -> Iterator[tuple[str, str]]:
    """`x.log.gz` beside `x.log` is the same log, if one of them begins with all of the other."""
    fullest: dict[Path, LogFile] = {}
    for file in sorted(files, key=lambda file: (-file.bytes, bool(file.origin.packing))):
        path = file.origin.path
        packed = file.origin.packing and path.suffix.lower() in (".gz", ".bz2", ".zst", ".xz")
        other = fullest.setdefault(path.with_suffix("") if packed else path, file)
        if other is not file and checksum_of(other.origin, file.bytes) == file.end.checksum:
            yield file.source, f"all its lines are also in {other.source}"
