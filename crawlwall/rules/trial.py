"""What the rules make of one URL, by the steps of cleaning."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

import polars as pl

from crawlwall.cleaning import matching
from crawlwall.cleaning.paths import has_one_path, path_of
from crawlwall.model.errors import UsageError
from crawlwall.model.rule_set import Match, RuleSet, Tag, enabled

MAX_CHARS = 4000

_URL = re.compile(r"(?is)(?:https?://)?(?:[^/?#@]*@)?([^/?#]*?)\.?(?::\d*)?([/?][^#]*)?(?:#.*)?")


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
    values = {"method": method, "target": target, "protocol": "HTTP/1.1", "referer": referer}
    request = pl.DataFrame([values | {"user_agent": user_agent, "host": host}])
    request = request.with_columns(path=path_of(request["target"]))
    one_path: bool = has_one_path(request["target"]).item()

    def fitting(entries: Sequence[Match]) -> list[str]:
        return [each.name for each in entries if matching.any_match(request, [each]).item()]

    exemptions = [
        entry.name
        for entry in enabled(rules.exemptions)
        if entry.path and matching.on_path(request, entry.path).item()
        if site in (entry.sites or [site]) and not (entry.expires and entry.expires <= now)
    ]
    groups = matching.by_group(rules.tags)
    places = {name: matching.first_match(request, tags).item() for name, tags in groups.items()}
    return Trial(
        site=site,
        path=request["path"].item(),
        has_one_path=one_path,
        filters=fitting(rules.filters) if one_path else [],
        critical_pages=fitting(rules.critical_pages),
        traps=fitting(rules.traps),
        exemptions=exemptions if one_path else [],
        tags={name: groups[name][place] for name, place in places.items() if place is not None},
    )
