"""Somewhere on loopback for webhooks to go."""

import asyncio
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

from ogive.service.domain.webhooks import schedule
from ogive.service.domain.webhooks.courier import Courier

SECRET = "whsec_" + "dGVzdHMg" * 4


class Receiver(ThreadingHTTPServer):
    """`answer` gets the handler and the event, and returns a status and headers."""

    request_queue_size = 32

    def __init__(self, port, tls=None):
        super().__init__(("127.0.0.1", port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda *_: (204, {})

    def events(self, path="/", secret=SECRET):
        """By id. It raises if one has no signature by this secret."""
        return {
            headers["webhook-id"]: Webhook(secret).verify(body, headers)
            for sent_to, headers, body in list(self.requests)
            if sent_to == path
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, dict(self.headers), body))
        with suppress(ConnectionError):
            status, headers = self.server.answer(self, json.loads(body))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving(port=0, tls=None):
    with Receiver(port, tls) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def deliver(services, settings=None):
    """Do a worker's part, in this process: a round for each address that is due."""
    courier = Courier(settings or services.settings, services.database, threading.Event())
    for webhook_id in schedule.due_webhooks(services.database):
        asyncio.run(courier.deliver(webhook_id))
