"""The log formats that the simulator writes. Each renders the same requests."""

from collections.abc import Callable
from typing import NamedTuple

from crawlwall_cli.simulator.formats import events, json_lines, text
from crawlwall_cli.simulator.formats.details import Clock
from crawlwall_cli.simulator.visit import Request


class Format(NamedTuple):
    line: Callable[[Request, Clock, int], str]
    """From a request, its second and its number in the log."""
    header: str = ""


FORMATS = {
    "combined": Format(text.combined),
    "common": Format(text.common),
    "vhost": Format(text.vhost),
    "ingress-nginx": Format(text.ingress_nginx),
    "traefik": Format(text.traefik),
    "w3c": Format(text.w3c, text.W3C_HEADER),
    "cloudfront": Format(text.cloudfront, text.CLOUDFRONT_HEADER),
    "alb": Format(text.alb),
    "nginx-json": Format(json_lines.nginx),
    "caddy": Format(json_lines.caddy),
    "traefik-json": Format(json_lines.traefik),
    "course": Format(text.course),
    "events": Format(events.event),
}
