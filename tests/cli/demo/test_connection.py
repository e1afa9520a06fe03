"""The simulator sends requests to the demo site, and to nothing else."""

from contextlib import closing, contextmanager
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import LOOPBACK, Settings
from crawlwall_cli.demo.connection import IDENTITY_HOST, connect, identity, send
from crawlwall_cli.simulator import requests
from tests.services import free_ports

REQUEST = next(requests(1))


@contextmanager
def server(answer):
    """Gives its port and the hosts asked for. `answer` is a status, headers and a body."""
    hosts = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            hosts.append(self.headers["Host"])
            status, headers, body = answer
            self.send_response(status)
            for name, value in {**headers, "Content-Length": str(len(body))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer((LOOPBACK, 0), Handler) as listening:
        Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield listening.server_port, hosts
        listening.shutdown()


@pytest.mark.parametrize("body", ["", "Welcome", "{another}", "{own} and more"])
def test_whatever_else_has_the_port_is_asked_one_question_and_no_more(tmp_path, body):
    own, another = (identity(Settings(home=tmp_path / name)) for name in "ab")
    with (
        server((200, {}, body.format(own=own, another=another))) as (port, hosts),
        pytest.raises(CrawlwallError, match=f"port {port} is not this demo site's"),
    ):
        connect(Settings(home=tmp_path / "a", site_port=port), 30)
    assert hosts == [IDENTITY_HOST]


def test_a_port_that_nothing_has_is_a_plain_error(tmp_path):
    with pytest.raises(CrawlwallError, match=r"does not answer.*refused"):
        connect(Settings(home=tmp_path, **free_ports()), 30)


def test_neither_a_redirect_nor_a_proxy_leads_elsewhere(tmp_path, monkeypatch):
    token = identity(Settings(home=tmp_path))
    with server((200, {}, token)) as (other_port, elsewhere):
        other = f"http://{LOOPBACK}:{other_port}/"
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, other)
        monkeypatch.setenv("no_proxy", "")
        with (
            server((302, {"Location": other}, token)) as (port, hosts),
            closing(connect(Settings(home=tmp_path, site_port=port), 30)) as connection,
        ):
            assert send(connection, REQUEST._replace(method="GET", body="")) == 302
    assert (len(hosts), elsewhere) == (2, [])


def test_a_closed_connection_is_not_opened_again_unchecked(tmp_path):
    token = identity(Settings(home=tmp_path))
    with server((200, {"Connection": "close"}, token)) as (port, hosts):
        connection = connect(Settings(home=tmp_path, site_port=port), 30)
        with pytest.raises(HTTPException):
            send(connection, REQUEST)
    assert hosts == [IDENTITY_HOST]
