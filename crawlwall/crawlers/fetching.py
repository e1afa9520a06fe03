"""Downloading a small document from a server that may be slow, endless or wrong."""

import asyncio

import httpx

from crawlwall.model.errors import CrawlwallError

MOST_BYTES = 2**20
SECONDS = 30.0
_MOST_REDIRECTS = 3


def fetch(url: str, seconds: float = SECONDS) -> bytes:
    # httpx's own limits are for each read, so they would let a trickle go on for ever.
    try:
        return asyncio.run(asyncio.wait_for(_download(url), seconds))
    except TimeoutError:
        raise CrawlwallError(f"no whole answer came within {seconds:g} s") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise CrawlwallError(f"the download failed: {str(error) or repr(error):.200}") from None


async def _download(url: str) -> bytes:
    async with httpx.AsyncClient(timeout=None, headers={"Accept-Encoding": "identity"}) as client:
        address = httpx.URL(url)
        for _ in range(_MOST_REDIRECTS + 1):
            async with client.stream("GET", address) as response:
                if not response.next_request:
                    return await _body(response)
                moved = response.next_request.url
            if (moved.scheme, moved.netloc) != (address.scheme, address.netloc):
                raise CrawlwallError(f"it moved to another server, {moved!s:.200}")
            address = moved
    raise CrawlwallError(f"it redirects more than {_MOST_REDIRECTS} times")


async def _body(response: httpx.Response) -> bytes:
    if response.status_code != httpx.codes.OK:
        raise CrawlwallError(f"the answer has status {response.status_code}")
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MOST_BYTES:
            raise CrawlwallError(f"the answer is larger than {MOST_BYTES >> 20} MiB")
    return bytes(body)
