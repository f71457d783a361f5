"""A receiver of deliveries on loopback, and an outbox relay with a clock that tests move."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from askwho.services.notifier.delivery.relay import OutboxRelay


class Receiver(ThreadingHTTPServer):
    """Answers with the statuses in `script`, and then with 200."""

    def __init__(self):
        self.requests, self.script, self.open = [], [], threading.Event()
        self.open.set()
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def settings(self, *channels):
        """Those that turn these channels on."""
        each = {
            "webhook": {"webhook_url": f"{self.url}/hook", "webhook_secret": "sesame"},
            "slack": {"slack_url": f"{self.url}/slack/hush"},
            "discourse": {
                "discourse_messages": True,
                "discourse_url": self.url,
                "discourse_api_key": "key",
            },
        }
        return {name: value for channel in channels for name, value in each[channel].items()}

    def bodies(self, path):
        return [json.loads(body) for own, _, body in self.requests if own == path]

    @property
    def messaged(self):
        """The recipient of each private message."""
        return [message["target_recipients"] for message in self.bodies("/posts.json")]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers, body))
        self.server.open.wait()
        status, headers = self.server.script.pop(0) if self.server.script else (200, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class Relay:
    """An outbox relay with a clock that the test moves."""

    def __init__(self, deployment, channel):
        self._ahead = 0
        self._relay = OutboxRelay(deployment.context, channel, lambda: time.time() + self._ahead)

    def after(self, seconds):
        self._ahead += seconds
        while self._relay.deliver_next():
            pass
