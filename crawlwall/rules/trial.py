"""What the rules make of one URL, without Spark. A test holds it to what cleaning does."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote, unquote

from crawlwall.model.errors import UsageError
from crawlwall.model.rule_set import Match, RuleSet, Subject, Tag, enabled

MAX_CHARS = 4000

_URL = re.compile(r"(?is)(?:https?://)?(?:[^/?#@]*@)?([^/?#]*?)\.?(?::\d*)?([/?][^#]*)?(?:#.*)?")
_TWO_READINGS = re.compile(r"(?i)[^?;]*+;[^?]*%2f|[^?]*(?:\.|%2e);")
_AS_IN_JAVA = re.DOTALL | re.ASCII


@dataclass(frozen=True)
class Trial:
    site: str
    path: str
    has_one_path: bool
    """Otherwise servers differ on which page it is, and no filter or exemption goes by it."""
    filters: list[str]
    critical_pages: list[str]
    traps: list[str]
    exemptions: list[str]
    """The names of the entries that match, in each of these four."""
    tags: dict[str, Tag]
    """By group."""


def tried(
    rules: RuleSet,
    url: str,
    site: str,
    now: datetime,
    *,
    method: str = "GET",
    referer: str = "",
    user_agent: str = "",
) -> Trial:
    """As a browser would ask for it. `site` stands in for the host of a bare path."""
    if max(map(len, (url, method, referer, user_agent))) > MAX_CHARS:
        raise UsageError(f"A URL or a header may have at most {MAX_CHARS:,} characters here.")
    if not (parts := _URL.fullmatch(url.strip())):
        raise UsageError("Write a URL, or a path that starts with /.")
    own_hosts = (entry.hosts[0] for entry in rules.sites if entry.name == site)
    host = parts[1].lower() or next(own_hosts, site)
    site = rules.site_names.get(host, host)
    target = quote(parts[2] or "", string.punctuation)
    target = target if target.startswith("/") else f"/{target}"
    raw, mark, query = target.partition("?")
    path, has_one_path = _resolved(raw), not _TWO_READINGS.match(target)
    subjects = {
        Subject.PATH: path,
        Subject.TARGET: path + mark + query,
        Subject.REQUEST: f"{method} {path}{mark}{query} HTTP/1.1",
        Subject.REFERER: referer,
        Subject.USER_AGENT: user_agent,
        Subject.HOST: host,
    }

    def matching(entries: Sequence[Match]) -> list[str]:
        return [each.name for each in enabled(entries) if _matches(each, subjects[each.field])]

    exemptions = [
        entry.name
        for entry in enabled(rules.exemptions)
        if entry.path and re.fullmatch(entry.path, path, _AS_IN_JAVA)
        if site in (entry.sites or [site]) and not (entry.expires and entry.expires <= now)
    ]
    tags: dict[str, Tag] = {}
    for tag in enabled(rules.tags):
        if _matches(tag, subjects[tag.field]):
            tags.setdefault(tag.group, tag)
    return Trial(
        site=site,
        path=path,
        has_one_path=has_one_path,
        filters=matching(rules.filters) if has_one_path else [],
        critical_pages=matching(rules.critical_pages),
        traps=matching(rules.traps),
        exemptions=exemptions if has_one_path else [],
        tags=tags,
    )


def _matches(entry: Match, text: str) -> bool:
    if isinstance(entry, Tag) and entry.occurrences is not None:
        return len(re.findall(entry.pattern, text, _AS_IN_JAVA)) == entry.occurrences
    return bool(re.fullmatch(entry.pattern, text, _AS_IN_JAVA))


def _resolved(raw: str) -> str:
    """Decoded, without `;parameters`, repeated slashes, `.` and `..`."""
    segments = re.split("/+", unquote(re.sub(";[^/]*", "", raw)))[1:]
    kept: list[str] = []
    for segment in segments + [""] * (segments[-1] in (".", "..")):
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    return "/" + "/".join(kept)
