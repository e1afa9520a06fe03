"""What a web server's bundle can be told."""

import hashlib
import hmac
import secrets
from collections.abc import Callable
from datetime import timedelta
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, SecretStr, StringConstraints, model_validator

from crawlwall.model.base import Data, Name
from crawlwall.model.durations import Duration
from crawlwall.model.patterns import Pattern, can_start_with
from crawlwall.model.rule_set import Token
from crawlwall.settings import Settings

DEFAULT_EVENTS = Path("/var/lib/crawlwall/events")

_KEY_USES = {"cookie_key": b"crawlwall cookies", "pass_key": b"crawlwall passes"}


class Handler(StrEnum):
    """A `*_by_lua` directive, of which nginx takes one in a block."""

    INIT = auto()
    INIT_WORKER = auto()
    EXIT_WORKER = auto()
    ACCESS = auto()
    LOG = auto()
    TLS = auto()
    """Likewise `lua_ssl_trusted_certificate` and `lua_ssl_verify_depth`."""


def _usable(path: Path) -> Path:
    # Lua reads `;` and `?` in a search path, and nginx reads wildcards in an include.
    if not path.is_absolute() or not str(path).isprintable() or set(str(path)) & set(";?*["):
        raise ValueError("give an absolute path without control characters or any of ; ? * [")
    return path


def _fits_a_path(pattern: str) -> str:
    if not can_start_with(pattern, "/"):
        raise ValueError("can never match: it must fit the whole path, so start it with / or .*")
    return pattern


ServerPath = Annotated[Path, AfterValidator(_usable)]


class BundleOptions(Data):
    cookie_key: SecretStr
    pass_key: SecretStr = Field(default_factory=lambda: SecretStr(secrets.token_hex(32)))
    """Signs passes. Servers honour each other's only if they have the same."""
    redis_url: SecretStr | None = None
    """Without one, nginx only collects, and knows neither the rules' cookies nor exemptions."""
    collect: bool = True
    enforce: bool = True
    target: ServerPath | None = None
    """Where the bundle will be on the web server. The default is where it is written."""
    own: frozenset[Handler] = frozenset()
    """Handlers that the site's `http` block has already."""
    site: Annotated[Name, StringConstraints(to_lower=True)] | None = None
    server: Name | None = None
    """The default is the web server's host name."""

    events: ServerPath = DEFAULT_EVENTS
    flume_positions: ServerPath | None = None
    """Flume's position file, which tells whether a removed file had been shipped. The default is
    the copy that the bundle's Flume keeps among the events."""
    keep: Duration = timedelta(days=3)
    keep_megabytes: Annotated[int, Field(ge=1)] = 2000
    body_paths: tuple[Annotated[Pattern, AfterValidator(_fits_a_path)], ...] = ()
    cookies: tuple[Token, ...] = ()
    """Beside the session and user cookies that the rules name."""

    capacity: Annotated[int, Field(ge=1000, le=100_000_000)] = 1_000_000
    """How many decisions shared memory is sure to hold."""

    @classmethod
    def of(cls, settings: Settings, **choices: Any) -> Self:
        """With this installation's Redis, and keys that do not reveal its masking key."""
        keys = {
            name: hmac.new(settings.key_for_masking(), use, "sha256").hexdigest()
            for name, use in _KEY_USES.items()
        }
        return cls(**{**keys, "redis_url": settings.redis_address(), **choices})

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.collect or self.enforce):
            raise ValueError("a bundle must collect, enforce or both")
        if self.enforce and not self.redis_url:
            raise ValueError("enforcement needs Redis")
        return self


def as_in_events(settings: Settings) -> Callable[[str], str]:
    """nginx hashes a cookie before it writes an event. The function holds no other secret."""
    key = BundleOptions.of(settings).cookie_key.get_secret_value()
    return lambda cookie: hashlib.sha1(f"{key}{cookie}".encode()).hexdigest()[:16]
