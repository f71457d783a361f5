import asyncio
import hmac
import json
import socket
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import wraps
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import pytest
from aiohttp import test_utils, web

from askwho.services.connectors.discourse import context, receiver
from askwho.services.gateway import webhooks
from askwho.shared.settings import Settings
from askwho.shared.store.database import Database
from askwho.shared.store.notes import Notes
from tests.services.connectors.discourse import mock_forum
from tests.services.connectors.discourse.hook import category, post
from tests.services.connectors.fixtures import mutations, of_type, threads, topic
from tests.services.connectors.github.test_webhooks import PUBLIC, discussion

HEADERS = {
    "discourse": ("X-Discourse-Event", "X-Discourse-Event-Signature"),
    "github": ("X-GitHub-Event", "X-Hub-Signature-256"),
}
BODIES = {
    "discourse": ("post_edited", {"post": post(1, 1)}),
    "github": (
        "discussion",
        {"action": "created", "repository": PUBLIC, "discussion": discussion()},
    ),
}


def in_loop(test):
    @wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


class Gateway:
    def __init__(self):
        self.events, self.is_full, self.client = [], False, None

    async def accept(self, events):
        await asyncio.sleep(0)
        if self.is_full:
            raise web.HTTPServiceUnavailable
        self.events += events

    async def send(self, service, name, body, secret="secret", signature=None, more=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        if signature is None:
            signature = "sha256=" + hmac.digest(secret.encode(), data, "sha256").hex()
        headers = dict(zip(HEADERS[service], (name, signature), strict=True)) | dict(more)
        async with self.client.post(f"/webhooks/{service}", data=data, headers=headers) as reply:
            return reply.status


@asynccontextmanager
async def serving(secret="secret", folder=None, public=(4,), **more):
    gateway, app = Gateway(), web.Application()
    settings = Settings(
        discourse_secret=secret, github_secret=secret, discourse_public_categories=public, **more
    )
    with TemporaryDirectory() as own, Database.open(f"sqlite:///{folder or own}/db") as database:
        webhooks.add_webhooks(app, settings, gateway.accept, Notes(database))
        async with test_utils.TestClient(test_utils.TestServer(app)) as gateway.client:
            yield gateway


@pytest.mark.parametrize("service", BODIES)
@in_loop
async def test_only_a_signed_body_is_taken(service):
    async with serving() as gateway:
        assert await gateway.send(service, *BODIES[service], secret="another") == 401
        for signature in ("", "sha256=", "sha256=é"):
            assert await gateway.send(service, *BODIES[service], signature=signature) == 401
        assert await gateway.send(service, "ping", {}) == 202
        assert gateway.events == []
        assert await gateway.send(service, *BODIES[service]) == 202
        assert len(of_type(gateway.events, "question")) == 1


@pytest.mark.parametrize("service", BODIES)
@in_loop
async def test_without_a_secret_everything_is_refused(service):
    async with serving(secret="") as gateway:
        assert await gateway.send(service, *BODIES[service], secret="") == 403
        assert await gateway.send(service, "ping", {}, secret="") == 403


@in_loop
async def test_github_may_send_a_form():
    name, body = BODIES["github"]
    async with serving() as gateway:
        form = urlencode({"payload": json.dumps(body)}).encode()
        assert await gateway.send("github", name, form) == 202
        assert gateway.events[-1].title == "Why?"


@in_loop
async def test_a_redelivery_from_github_is_known_by_its_header():
    name, body = BODIES["github"]
    async with serving() as gateway:
        for action, delivery in [("labeled", "1"), ("unlabeled", "2"), ("labeled", "1")]:
            change = body | {"action": action, "label": {"name": "bug"}}
            await gateway.send("github", name, change, more={"X-GitHub-Delivery": delivery})
    assert of_type(gateway.events, "question")[-1].tags == ()


@in_loop
async def test_a_delivery_that_was_not_stored_fails_and_works_when_sent_again():
    restrict = ("discourse", "category_updated", {"category": category("staff")})
    async with serving() as gateway:
        await gateway.send("discourse", *BODIES["discourse"])
        gateway.is_full = True
        assert await gateway.send(*restrict) == 503
        gateway.is_full = False
        assert await gateway.send(*restrict) == 202
        assert not threads(gateway.events)["7"].is_public


@pytest.mark.parametrize("step", [1, -1])
@in_loop
async def test_a_new_topic_is_routed_with_both_its_tags_and_its_text(step, monkeypatch):
    monkeypatch.setattr(receiver, "PAIRING_SECONDS", 60)
    halves = [("topic_created", {"topic": topic()}), ("post_created", {"post": post(1, 1)})]
    with mock_forum.serving() as forum:
        forum.add(post(1, 1))
        async with serving(discourse_url=forum.url) as gateway:
            sent = (gateway.send("discourse", *half) for half in halves[::step])
            assert await asyncio.gather(*sent) == [202, 202]
    first = of_type(gateway.events, "question")[0]
    assert (first.tags, first.body, first.audience) == (("kafka",), "<p>Text 1</p>", ())


@in_loop
async def test_half_a_new_topic_is_taken_when_the_other_does_not_come(monkeypatch):
    monkeypatch.setattr(receiver, "PAIRING_SECONDS", 0.01)
    async with serving() as gateway:
        assert await gateway.send("discourse", "topic_created", {"topic": topic()}) == 202
        assert [event.title for event in gateway.events] == ["Topic 7"]


@pytest.mark.parametrize("service", BODIES)
@in_loop
async def test_a_damaged_body_is_refused_and_never_breaks_the_gateway(service):
    name, body = BODIES[service]
    bodies = [b"", b"[]", b"{}", *mutations(json.dumps(body).encode(), service, 500)]
    async with serving() as gateway:
        statuses = [await gateway.send(service, name, data) for data in bodies]
    assert (statuses[:3], set(statuses)) == ([400] * 3, {202, 400})


@in_loop
async def test_a_recheck_outlasts_a_restart(tmp_path, monkeypatch):
    monkeypatch.setattr(context, "FIRST_RECHECK", timedelta(seconds=0.3))
    with mock_forum.serving() as forum:
        forum.add(post(1, 1))
        forum.is_down = True
        async with serving(folder=tmp_path, public=(), discourse_url=forum.url) as gateway:
            assert await gateway.send("discourse", *BODIES["discourse"]) == 202
        assert not threads(gateway.events)["7"].is_public
        forum.is_down = False
        async with serving(folder=tmp_path, discourse_url=forum.url) as later, asyncio.timeout(30):
            while not later.events:
                await asyncio.sleep(0.05)
    assert threads(gateway.events + later.events)["7"].is_public


@in_loop
async def test_deliveries_that_queue_behind_a_silent_forum_are_answered_in_time(monkeypatch):
    monkeypatch.setattr(receiver, "_SECONDS_TO_ASK", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        async with serving(discourse_url=url) as gateway, asyncio.timeout(4):
            bodies = [{"post": post(1, 1, topic_id)} for topic_id in range(1, 21)]
            sent = (gateway.send("discourse", "post_edited", body) for body in bodies)
            assert set(await asyncio.gather(*sent)) == {202}
