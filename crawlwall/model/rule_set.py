"""A rule set: everything an operator can tune, as one immutable value."""

import hashlib
from collections.abc import Iterable
from datetime import timedelta
from enum import StrEnum, auto
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from crawlwall.model import coherence
from crawlwall.model.addresses import Range
from crawlwall.model.base import Data, Entry, Name, Note, refuse
from crawlwall.model.crawlers import CrawlerRule, RangeList, as_entries, with_their_policies
from crawlwall.model.durations import Duration, Instant
from crawlwall.model.patterns import Pattern, can_start_with, check_searched, matches_everything
from crawlwall.model.policies import Policy

Token = Annotated[str, StringConstraints(pattern=r"^[^\s=&;,]+$", max_length=100)]
"""The name of a cookie or parameter."""
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9-]{1,100}$", to_lower=True)]


class Subject(StrEnum):
    """The part of a request that a pattern must match as a whole."""

    PATH = auto()
    TARGET = auto()
    REQUEST = auto()
    """The request line: method, target and protocol."""
    REFERER = auto()
    USER_AGENT = auto()
    HOST = auto()


def _check_path(key: str, pattern: str | None) -> None:
    if pattern and not can_start_with(pattern, "/"):
        cause = "can never match: it must fit the whole path, so start it with / or .*"
        refuse([((key,), cause)])


class Match(Entry):
    """A filter, a critical page or a trap."""

    field: Subject = Subject.PATH
    pattern: Pattern

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if self.field is Subject.PATH:
            _check_path("pattern", self.pattern)
        return self


class Tag(Match):
    """Sets `tags[group]` to `value`. Within a group, the first match wins."""

    group: Name
    value: Name
    occurrences: Annotated[int, Field(ge=0, le=100)] | None = None
    """When given, the pattern must occur exactly this often, in place of matching as a whole."""

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if self.occurrences is not None:
            check_searched(self.pattern)
        elif self.field is Subject.PATH:
            _check_path("pattern", self.pattern)
        return self


class Extractor(Entry):
    """Sets `fields[into]`. Among extractors into one field, the first with a value wins."""

    into: Name
    path: Pattern | None = None
    """Only on pages whose path matches."""
    source: Literal["query", "form", "body", "referer"]
    parameter: Token | None = None
    json_path: (
        Annotated[str, Field(pattern=r"^\$(\.[\w-]+|\[[0-9]{1,9}\])+$", max_length=200)] | None
    ) = None
    xml_path: Annotated[str, Field(pattern=r"^(/[\w.-]+)+(/@[\w.-]+)?$", max_length=200)] | None = (
        None
    )

    @model_validator(mode="after")
    def _names_one_value(self) -> Self:
        _check_path("path", self.path)
        if self.json_path and self.xml_path:
            raise ValueError("give `json_path` or `xml_path`, not both")
        if self.source != "body" and not self.parameter:
            raise ValueError(f"`source: {self.source}` needs a `parameter`")
        if self.source == "body" and (self.parameter or not (self.json_path or self.xml_path)):
            raise ValueError("`source: body` takes a `json_path` or `xml_path`, and no `parameter`")
        return self


class Offenders(Entry):
    """Addresses known from elsewhere. Their requests are flagged; policies may weigh that."""

    ranges: tuple[Range, ...] = Field(min_length=1)


class Exemption(Entry):
    """Requests that are never judged or refused: by range, by path or by a secret header."""

    reason: Note
    ranges: tuple[Range, ...] = ()
    path: Pattern | None = None
    header: HeaderName | None = None
    secret_sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    """The digest of the header's value, so that rules hold no secret."""
    expires: Instant | None = None
    sites: tuple[Name, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _forgets_the_secret(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "secret" not in data:
            return data
        rest = dict(data)
        secret = rest.pop("secret")
        if not isinstance(secret, str) or not secret.strip():
            raise ValueError("`secret` must be text; put it in single quotes")
        if rest.get("secret_sha256"):
            raise ValueError("give `secret` or `secret_sha256`, not both")
        return rest | {"secret_sha256": hashlib.sha256(secret.strip().encode()).hexdigest()}

    @model_validator(mode="after")
    def _matches_one_way(self) -> Self:
        if [bool(self.ranges), bool(self.path), bool(self.header)].count(True) != 1:
            raise ValueError("give exactly one of `ranges`, `path` and `header`")
        if bool(self.header) != bool(self.secret_sha256):
            raise ValueError("`header` and `secret_sha256` go together")
        if self.secret_sha256 == hashlib.sha256(b"").hexdigest():
            raise ValueError("`secret_sha256` is the digest of an empty secret")
        _check_path("path", self.path)
        everyone = "0.0.0.0/0" in self.ranges or "::/0" in self.ranges
        everything = self.path and matches_everything(self.path, "/")
        if (everyone or everything) and self.enabled and not (self.sites or self.expires):
            raise ValueError("exempts every visitor; narrow it, or give `sites` or `expires`")
        return self


class Site(Data):
    """Hosts that are judged together. A host that no site lists is a site of its own."""

    name: Name
    hosts: tuple[Annotated[Name, StringConstraints(to_lower=True)], ...] = Field(min_length=1)


def _known_format(number: int) -> int:
    if number != 1:
        raise ValueError(f"this Crawlwall reads format 1, not {number}")
    return number


def _keeps_something(rule: Match) -> Match:
    starting = "/" if rule.field in (Subject.PATH, Subject.TARGET) else ""
    if rule.enabled and matches_everything(rule.pattern, starting):
        raise ValueError(f"drops every request, since its pattern matches any {rule.field}")
    return rule


class RuleSet(Data):
    format: Annotated[int, AfterValidator(_known_format)] = 1
    name: Name = "custom"
    ipv4_network_prefix: Annotated[int, Field(ge=8, le=32)] = 24
    ipv6_network_prefix: Annotated[int, Field(ge=16, le=64)] = 48
    short_gap: Duration = timedelta(seconds=2)
    session_cookies: tuple[Token, ...] = ()
    user_cookies: tuple[Token, ...] = ()
    query_fields: tuple[Name, ...] = ()
    """The extracted fields that together make one query for `distinct_queries`."""
    sites: tuple[Site, ...] = ()
    filters: tuple[Annotated[Match, AfterValidator(_keeps_something)], ...] = ()
    critical_pages: tuple[Match, ...] = ()
    traps: tuple[Match, ...] = ()
    """Pages that only hidden links lead to."""
    tags: tuple[Tag, ...] = ()
    extractors: tuple[Extractor, ...] = ()
    known_offenders: tuple[Offenders, ...] = ()
    exemptions: tuple[Annotated[Exemption, AfterValidator(coherence.names_sites)], ...] = ()
    crawlers: Annotated[tuple[CrawlerRule, ...], BeforeValidator(as_entries)] = ()
    policies: tuple[
        Annotated[Policy, AfterValidator(coherence.names_sites), AfterValidator(coherence.is_fed)],
        ...,
    ] = Field(default=(), validate_default=True)
    crawler_ranges: tuple[RangeList, ...] = ()
    """Nobody writes these: the store adds what the last refresh fetched to every version."""

    @property
    def written(self) -> Self:
        """The part that people edit."""
        return self.model_copy(update={"crawler_ranges": ()})

    @property
    def digest(self) -> str:
        """Equal for equal rules, wherever they came from."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:12]

    @property
    def site_names(self) -> dict[str, str]:
        """By host, and by name in lower case, which is how nginx and logs give both."""
        names = dict.fromkeys(site.name for site in self.sites)
        hosts = {host: site.name for site in self.sites for host in site.hosts}
        return {name.lower(): name for name in names if name.lower() not in names} | hosts

    @property
    def secret_headers(self) -> tuple[str, ...]:
        """The headers that parsing must keep for exemptions."""
        return tuple(sorted({e.header for e in enabled(self.exemptions) if e.header}))

    @field_validator("*")
    @classmethod
    def _names_differ(cls, section: Any) -> Any:
        if isinstance(section, tuple) and section and isinstance(section[0], Entry | Site):
            refuse(coherence.repeated_names(section))
        return section

    @field_validator("policies")
    @classmethod
    def _treat_crawlers(cls, given: tuple[Policy, ...], info: ValidationInfo) -> tuple[Policy, ...]:
        return with_their_policies(given, info.data.get("crawlers", ()))

    @field_validator("sites")
    @classmethod
    def _hosts_differ(cls, sites: tuple[Site, ...]) -> tuple[Site, ...]:
        refuse(coherence.shared_hosts(sites))
        return sites

    @model_validator(mode="after")
    def _queries_are_extracted(self) -> Self:
        extracted = {extractor.into for extractor in enabled(self.extractors)}
        refuse(
            (("query_fields", place), f"no enabled extractor fills {name!r}")
            for place, name in enumerate(self.query_fields)
            if name not in extracted
        )
        return self


def enabled[E: Entry](entries: Iterable[E]) -> list[E]:
    return [entry for entry in entries if entry.enabled]
