"""What reaches the log when the site is set up in another way."""

from collections.abc import Iterable, Iterator

from crawlwall_cli.simulator import site
from crawlwall_cli.simulator.headers import media_type
from crawlwall_cli.simulator.visit import Request

_ASSETS = ("image/", "font/", "text/css", "application/javascript")


def with_assets_on_a_cdn(requests: Iterable[Request]) -> Iterator[Request]:
    for request in requests:
        if not media_type(request).startswith(_ASSETS) or request.target.startswith(site.TRAP):
            yield request


def without_referers(requests: Iterable[Request]) -> Iterator[Request]:
    """The site's pages set `Referrer-Policy: no-referrer`."""
    for request in requests:
        own = request.referer.startswith(site.ORIGIN)
        yield request._replace(referer="") if own else request
