"""A search engine's web server, on loopback."""

import json
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from crawlwall.logs.known_ranges import search_engine_ranges
from crawlwall.settings import LOOPBACK

SNAPSHOTS = search_engine_ranges()


def document(ranges):
    prefixes = [{"ipv6Prefix" if ":" in cidr else "ipv4Prefix": cidr} for cidr in ranges]
    return json.dumps({"creationTime": "2027-01-01T00:00:00", "prefixes": prefixes}).encode()


def answer(body, status="200 OK", *headers):
    head = [f"HTTP/1.1 {status}", f"Content-Length: {len(body)}", "Connection: close", *headers]
    return "\r\n".join([*head, "", ""]).encode() + body


def trickle(start):
    yield start
    while True:
        time.sleep(0.02)
        yield b"x"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        given = self.server.answers.get(self.path[1:], answer(b"", "404 Not Found"))
        with suppress(ConnectionError):
            for piece in [given] if isinstance(given, bytes) else given:
                self.wfile.write(piece)


@contextmanager
def publishing():
    """Its `answers`, by path, are raw bytes or an iterator of them."""
    with ThreadingHTTPServer((LOOPBACK, 0), _Handler) as server:
        server.answers, server.asked = {}, []
        server.url = f"http://{LOOPBACK}:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
