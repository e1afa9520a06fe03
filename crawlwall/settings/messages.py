"""How the messages in Kafka are read, and where the live job runs."""

from typing import Annotated

from pydantic import Field, StringConstraints

from crawlwall.model.base import Name
from crawlwall.settings.base import CoreSettings

Label = Annotated[Name, StringConstraints(to_lower=True)]


class MessageSettings(CoreSettings):
    trusted_proxies: tuple[str, ...] = ()
    """Ranges, `private` or a CDN's name, as for `scan --trusted-proxy`."""
    log_formats: dict[str, str] = Field(default_factory=dict)
    """For a category of plain lines: a format's name, a format string, or a `#Fields` line."""
    log_sites: dict[str, Label] = Field(default_factory=dict)
    """For a category of plain lines: the site that they all belong to."""

    live_elsewhere: bool = False
    """The user runs `crawlwall live`, so `crawlwall up` only checks it."""
