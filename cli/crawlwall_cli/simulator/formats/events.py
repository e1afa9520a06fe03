"""The events of Crawlwall's own collector."""

import json
from functools import cache, lru_cache
from hashlib import blake2b

from crawlwall_cli.simulator.formats.details import Clock, connections, millis_taken, request_id
from crawlwall_cli.simulator.headers import Sender, headers_of, media_type, sender_of
from crawlwall_cli.simulator.site import FORM, HOST
from crawlwall_cli.simulator.visit import Request

_SERVER_NAME = "web-1"


def event(r: Request, clock: Clock, number: int) -> str:
    """Put together without an encoder, for speed: a request's text needs no escapes."""
    time_ms, client, method, target, protocol, status, size, referer, agent, cookie, body, _ = r
    media = media_type(r)
    optional = ""
    if status not in (204, 304):
        optional += f',"response_type":"{media if status == 200 else "text/html"}"'
    if referer:
        optional += f',"referer":"{referer}"'
    if cookie:
        optional += f',"cookie":"{_hashed(cookie)}"'
    if body:
        optional += f',"content_type":"{FORM}","body":"{body}"'
    return (
        f'{{"crawlwall":1,"id":"{request_id(r, number).hex()}","time":{time_ms},'
        f'"server":"{_SERVER_NAME}","site":"{HOST}","peer":"{client}","host":"{HOST}",'
        f'"method":"{method}","target":"{target}","protocol":"{protocol}","status":{status},'
        f'"bytes":{size},"duration_ms":{millis_taken(r)},"user_agent":"{agent}"{optional},'
        f'"headers":{_headers(sender_of(r, media))},"connections":{connections(r)},'
        '"action":"allow"}'
    )


@cache
def _headers(sender: Sender) -> str:
    return json.dumps(dict(headers_of(sender)), separators=(",", ":"))


@lru_cache(maxsize=1 << 14)
def _hashed(cookies: str) -> str:
    pairs = (cookie.split("=") for cookie in cookies.split("; "))
    return "; ".join(
        f"{name}={blake2b(value.encode(), digest_size=8).hexdigest()}" for name, value in pairs
    )
