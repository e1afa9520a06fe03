"""Which files are access logs and in what format, judged from their first lines."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from isal.isal_zlib import crc32

from crawlwall.logs.blocks import split_lines, whole_lines
from crawlwall.logs.content import HEAD_BYTES, Origin, head_of
from crawlwall.logs.discover import Candidate, cause_of, discover
from crawlwall.logs.formats.base import Format
from crawlwall.logs.formats.registry import Recogniser
from crawlwall.logs.other_files import EMPTY, not_lines, other_log, unreadable
from crawlwall.logs.packing import DamagedArchive, is_plain, packing_of, unpacked
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.scan import LogOptions
from crawlwall.model.summary import PassedOver
from crawlwall.settings import Settings

SAMPLE_LINES = 100
MAX_SAMPLES = 200
MAX_SAMPLED_CHARACTERS = 16_000_000
MAX_LISTED = 10


@dataclass(frozen=True)
class Log:
    origin: Origin
    format: Format


@dataclass(frozen=True)
class Found:
    logs: list[Log]
    passed_over: list[PassedOver]


def find_logs(options: LogOptions, settings: Settings, scratch: Path) -> Found:
    """Reads only the start of each file, and raises for all that can be seen there."""
    recogniser = Recogniser(options.format, options.log_format, settings.json_fields)
    found = Found([], [])
    for candidate in discover(options.logs, scratch):
        verdict = candidate.cause or _identify(candidate, recogniser)
        if isinstance(verdict, Log):
            found.logs.append(verdict)
        elif candidate.named and verdict != EMPTY:
            raise CrawlwallError(f"{candidate.source}: {verdict}")
        else:
            found.passed_over.append(PassedOver(path=candidate.source, cause=verdict))
    if not found.logs:
        raise CrawlwallError(_nothing_to_read(options.logs, found.passed_over))
    return found


def _identify(candidate: Candidate, recogniser: Recogniser) -> Log | str:
    """The log, or why the file is none."""
    try:
        with candidate.path.open("rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            head = head_of(file, candidate.source)
            verdict = unreadable(head) or _format_of(file, head, candidate, recogniser)
            if isinstance(verdict, str):
                return verdict
            # A file that was empty a moment ago has at least the bytes that were just read.
            size = max(status.st_size, len(head)) if is_plain(file) else None
            identity, packing = (status.st_dev, status.st_ino), packing_of(file)
    except OSError as error:
        return cause_of(error)
    origin = Origin(
        candidate.source, candidate.path, identity, packing, size, len(head), crc32(head)
    )
    return Log(origin, verdict)


def _format_of(
    file: BinaryIO, head: bytes, candidate: Candidate, recogniser: Recogniser
) -> Format | str:
    fits: Counter[Format] = Counter()
    first: list[str] = []
    seen = 0
    try:
        for sample in _samples(unpacked(file, candidate.source, 8 * HEAD_BYTES)):
            first, seen = first or sample, seen + len(sample)
            if match := recogniser.best(sample):
                if 2 * match[1] >= len(sample):
                    return match[0]
                fits[match[0]] += match[1]
    except DamagedArchive:
        # It is passed over only if enough is left to show that it is something else.
        first = first or head.decode(errors="replace").split("\n")[:-1]
        if fits or not (cause := other_log(first)):
            raise
        return cause
    # A system log in a folder may quote a request here and there.
    if fits and (candidate.named or 20 * fits.total() >= seen):
        return fits.most_common(1)[0][0]
    if not first and not re.sub(rb"\s|\xef\xbb\xbf", b"", head):
        return EMPTY
    return other_log(first) or not_lines(head, first) or recogniser.advice(first)


def _samples(chunks: Iterable[bytes]) -> Iterator[list[str]]:
    lines = _lines(chunks)
    characters = 0
    for _ in range(MAX_SAMPLES):
        sample = list(islice(lines, SAMPLE_LINES))
        if not sample or characters > MAX_SAMPLED_CHARACTERS:
            return
        characters += sum(map(len, sample))
        yield sample


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    for block in whole_lines(chunks):
        texts, too_long = split_lines(block)
        for text, is_long in zip(texts.to_pylist(), too_long, strict=True):
            if text.strip() and not is_long:
                yield text


def _nothing_to_read(arguments: tuple[str, ...], passed_over: list[PassedOver]) -> str:
    causes = [f"{file.path}: {file.cause}" for file in passed_over]
    if not causes:
        return f"{', '.join(arguments)}: there is no file in it. Give a folder with access logs"
    if len(causes) == 1:
        return causes[0]
    if len(causes) > MAX_LISTED:
        causes[MAX_LISTED:] = [f"and {len(causes) - MAX_LISTED:,} more"]
    return "\n  ".join(["none of these files is an access log that can be read:", *causes])
