"""Stands in for Slack's incoming webhook, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.posts.append(body)
        self.send_response(self.server.status)
        self.end_headers()


@contextmanager
def webhook():
    """`.posts` holds what it accepted, `.status` is its answer, `.connection` reaches it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.posts, server.status = [], 200
        address = f"http://127.0.0.1:{server.server_port}/hook"
        server.connection = {"conn_type": "slackwebhook", "password": address}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
