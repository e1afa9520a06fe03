"""Whether the search engines' ranges are refreshed, and from where."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from crawlwall.settings.base import CoreSettings

_GOOGLE = "https://developers.google.com/static/crawling/ipranges"

Publisher = Literal["applebot", "bingbot", "google-special", "googlebot"]
# Whoever can change a list on its way can exempt any address, so plain HTTP stays on this machine.
_URL = r"^(https://[^/@?#\s]+|http://(127\.0\.0\.1|localhost)(:[0-9]+)?)(/\S*)?$"


class CrawlerSettings(CoreSettings):
    refresh_ranges: bool = False
    """Lets `crawlwall_range_refresh` fetch `range_urls`. Nothing else ever does."""
    range_urls: dict[Publisher, Annotated[str, StringConstraints(pattern=_URL)]] = Field(
        default={
            "applebot": "https://search.developer.apple.com/applebot.json",
            "bingbot": "https://www.bing.com/toolbox/bingbot.json",
            "google-special": f"{_GOOGLE}/special-crawlers.json",
            "googlebot": f"{_GOOGLE}/common-crawlers.json",
        }
    )
    """A list that is left out is not fetched."""
