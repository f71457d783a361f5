"""Deliveries to servers that these tests run on loopback."""

import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyromark
import pytest
from selectolax.lexbor import LexborHTMLParser

from askwho.services.notifier.delivery.relay import OutboxRelay
from askwho.shared.store import communities
from tests.support.forum import DAY, NOON, answer, event, question, regulars
from tests.support.servers import Process, eventually

NASTY = "@everyone <!channel> [click](http://x.example) <b>now</b> & *more*"


class Receiver(ThreadingHTTPServer):
    """Answers with the statuses in `script`, and then with 200."""

    def __init__(self):
        self.requests, self.script, self.open = [], [], threading.Event()
        self.open.set()
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"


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


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.open.set()
        server.shutdown()


@pytest.fixture
def deployment(embedded, receiver):
    deployment = embedded(
        model="tags",
        webhook_url=f"{receiver.url}/hook",
        webhook_secret="sesame",
        slack_url=f"{receiver.url}/slack/hush",
        discourse_messages=True,
        discourse_url=receiver.url,
        discourse_api_key="key",
    )
    deployment.load(regulars(NOON))
    return deployment


class Relay:
    """An outbox relay with a clock that the test moves."""

    def __init__(self, deployment, channel):
        self._ahead = 0
        self._relay = OutboxRelay(deployment.context, channel, lambda: time.time() + self._ahead)

    def after(self, seconds):
        self._ahead += seconds
        while self._relay.deliver_next():
            pass


def test_the_webhook_gets_the_record_signed_and_once(deployment, receiver):
    deployment.send(question("q", NOON))
    Relay(deployment, "webhook").after(0)
    Relay(deployment, "webhook").after(3600)
    ((path, headers, body),) = receiver.requests
    assert (path, json.loads(body)) == ("/hook", deployment.records("q")[0])
    signed = hmac.new(b"sesame", headers["X-Askwho-Timestamp"].encode() + b"." + body, "sha256")
    assert headers["X-Askwho-Signature"] == f"sha256={signed.hexdigest()}"


def test_failures_back_off_and_retry_after_holds_the_whole_channel(deployment, receiver, caplog):
    receiver.script = [(500, {}), (302, {"Location": "/elsewhere"}), (429, {"Retry-After": "300"})]
    deployment.send(question("q1", NOON))
    post, counts = Relay(deployment, "slack"), []
    for seconds in (0, 0, 1, 1, 1):
        post.after(seconds)
        counts.append(len(receiver.requests))
    assert counts == [1, 1, 2, 2, 3]
    deployment.send(question("q2", NOON))
    post.after(290)
    assert len(receiver.requests) == 3
    post.after(11)
    post.after(3600)
    assert [path for path, _, _ in receiver.requests] == ["/slack/hush"] * 5
    assert "HTTP 500" in caplog.text
    assert "hush" not in caplog.text


def test_a_pause_holds_deliveries_and_old_ones_expire(deployment, receiver):
    deployment.send(question("q", NOON))
    communities.set_mode(deployment.database, "default", "paused", 10)
    webhook, slack = Relay(deployment, "webhook"), Relay(deployment, "slack")
    webhook.after(0)
    assert receiver.requests == []
    communities.set_mode(deployment.database, "default", "live", 10)
    webhook.after(60)
    slack.after(DAY + 1)
    assert [path for path, _, _ in receiver.requests] == ["/hook"]


def test_a_title_stays_text_in_slack(deployment, receiver):
    deployment.send(question("q", NOON, title=NASTY, url="https://forum.example/q|<!here>"))
    Relay(deployment, "slack").after(0)
    text = json.loads(receiver.requests[0][2])["text"]
    assert "&lt;!channel&gt;" in text
    assert not [bad for bad in ("@everyone", "<", "](") if bad in text]


def test_slack_learns_nothing_of_a_restricted_question(deployment, receiver):
    member = event("user", NOON, user_id="ann", groups=["staff"])
    deployment.send(
        member,
        question(
            "q", NOON, title="Zanzibar", audience=["staff"], url="https://forum.example/zanzibar"
        ),
    )
    Relay(deployment, "slack").after(0)
    assert (
        json.loads(receiver.requests[0][2])["text"]
        == "Who can help with restricted question q?\n• ann"
    )


def test_discourse_messages_go_to_one_username_each_and_stay_text(deployment, receiver):
    names = {"ann": "ann.b", "bob": "bob,everyone"}
    deployment.send(
        *(
            event("user", NOON, user_id=user, accounts={"discourse": name})
            for user, name in names.items()
        )
    )
    deployment.send(question("q", NOON, title=NASTY))
    deployment.send(event("user", NOON, user_id="cho", opted_out=True))
    Relay(deployment, "discourse").after(0)
    ((path, headers, body),) = receiver.requests
    message = json.loads(body)
    assert (path, headers["Api-Key"], message["target_recipients"]) == (
        "/posts.json",
        "key",
        "ann.b",
    )
    page = LexborHTMLParser(pyromark.html(message["raw"]))
    assert NASTY in page.text().replace("\u2060", "")
    assert "@everyone" not in page.text()
    assert not page.css("a, b, em")


def test_a_receiver_that_hangs_does_not_hold_up_the_stream(receiver, tmp_path):
    receiver.open.clear()
    with Process(
        "serve",
        "--model",
        "tags",
        "--webhook-url",
        receiver.url,
        "--webhook-secret",
        "s",
        cwd=tmp_path,
    ) as server:
        server.ready().post("/v1/events", question("q1", time.time()))
        eventually(lambda: receiver.requests)
        server.post("/v1/events", question("q2", time.time()))
        assert server.get("/v1/recommendations", question_id="q2")
        assert len(receiver.requests) == 1
        receiver.open.set()
        eventually(lambda: len(receiver.requests) == 2)


def test_a_question_restricted_while_a_delivery_waits_is_not_quoted(deployment, receiver):
    title = {"title": "Zanzibar merger"}
    deployment.send(question("old", NOON, "zanzibar", **title), answer("old", NOON, "fay"))
    assert "Answered “Zanzibar merger”" in str(
        deployment.route(question("q", NOON, "zanzibar", title="Zanzibar?"))
    )
    deployment.send(
        question("old", NOON, audience=["staff"], updated_at="2024-03-01T12:00:01Z", **title)
    )
    Relay(deployment, "slack").after(0)
    Relay(deployment, "discourse").after(0)
    assert len(receiver.requests) > 1
    assert not [body for _, _, body in receiver.requests if b"merger" in body]
