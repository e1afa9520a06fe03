"""A mail server on loopback, which keeps what it is sent."""

import email
import email.policy
from contextlib import contextmanager
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

from crawlwall.settings import LOOPBACK


class _Session(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                sent = b"".join(iter(self.rfile.readline, b".\r\n"))
                mail = email.message_from_bytes(sent, policy=email.policy.default)
                self.server.mails.append(f"{mail['subject']}\n{mail.get_body().get_content()}")
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def mailbox():
    with ThreadingTCPServer((LOOPBACK, 0), _Session) as server:
        server.mails, server.port = [], server.server_address[1]
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
