"""A group's key, and what it stands for."""

import re
import zlib
from datetime import timedelta

from crawlwall.model.decisions import Decision
from crawlwall.model.findings import Sample

REST = timedelta(hours=3)
"""A lifted group is left alone for so long. Its people go on coming, and would be found again."""

_KEY = re.compile(r"[0-9A-F]{1,8}-[0-9A-F]{1,8}/[a-z_-]{0,24}")
_AGENT_CHARS = 300


def is_group(key: str) -> bool:
    return bool(_KEY.fullmatch(key))


def described(decision: Decision) -> str | None:
    """None unless it is on a group."""
    sample = next(iter(decision.samples), None)
    return in_words(decision.key, sample) if is_group(decision.key) else None


def in_words(key: str, sample: Sample | None) -> str:
    """The requests that make up a group. Its key holds only checksums, so a sample must tell."""
    checksums, _, section = key.partition("/")
    way = checksums.partition("-")[2]
    pages = f"pages under /{section}/" if section else "pages outside any section"
    if not sample:
        return f"requests for {pages} that share a user agent, a referring site and a protocol"
    agent = sample.user_agent and f'the user agent "{sample.user_agent[:_AGENT_CHARS]}"'
    return f"requests for {pages} with {agent or 'no user agent'}, {_way(sample, way)}"


def _way(sample: Sample, checksum: str) -> str:
    origin = "/".join((sample.referer or "").split("/")[:3])
    source = f"referred by {origin[:_AGENT_CHARS]}" if origin else "without a referer"
    for major in "123":
        if zlib.crc32(f"{major} {origin}".encode()) == int(checksum, 16):
            return f"{source}, over HTTP/{major}"
    return source
