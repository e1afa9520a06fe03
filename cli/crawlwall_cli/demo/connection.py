"""The only way in which simulated requests leave this process."""

from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPException

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import LOOPBACK, Settings
from crawlwall_cli.simulator import site
from crawlwall_cli.simulator.headers import headers_of, media_type, sender_of
from crawlwall_cli.simulator.visit import Request

IDENTITY_HOST = "identity.invalid"
"""Under this name the demo's nginx answers with its token, and collects no event."""


def identity(settings: Settings) -> str:
    return settings.secret("site-identity")


def connect(settings: Settings, timeout: float) -> HTTPConnection:
    """A connection on which this installation's demo site has answered.

    http.client follows no redirect and knows of no proxy.
    """
    token = identity(settings).encode()
    with ExitStack() as on_failure:
        connection = HTTPConnection(LOOPBACK, settings.site_port, timeout=timeout)
        on_failure.enter_context(closing(connection))
        try:
            connection.request("GET", "/", headers={"Host": IDENTITY_HOST})
            answer = connection.getresponse().read(len(token) + 1)
        except (OSError, HTTPException) as error:
            raise CrawlwallError(f"the demo site does not answer: {error!r}") from None
        if answer != token:
            raise CrawlwallError(f"port {settings.site_port} is not this demo site's")
        on_failure.pop_all()
    # Once this socket closes, anything may have taken the port.
    connection.auto_open = 0
    return connection


def headers_for(request: Request) -> dict[str, str]:
    headers = {
        "Host": site.HOST,
        "X-Forwarded-For": request.client,
        "User-Agent": request.user_agent,
        **dict(headers_of(sender_of(request, media_type(request)))),
        "Referer": request.referer,
        "Cookie": request.cookie,
        "If-None-Match": "*" if request.status == 304 else "",
        "Content-Type": site.FORM if request.body else "",
        "Content-Length": str(len(request.body)) if request.method == "POST" else "",
    }
    return {name: value for name, value in headers.items() if value}


def send(connection: HTTPConnection, request: Request) -> int:
    """The status of the answer."""
    connection.request(request.method, request.target, request.body or None, headers_for(request))
    response = connection.getresponse()
    response.read()
    return response.status
