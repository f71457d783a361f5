"""The webhooks' HTTP side: check the signature, translate, and answer once it is durable."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar
from urllib.parse import parse_qs

import msgspec
from aiohttp import web

from askwho.services.connectors.core.note_cache import NoteCache, NoteStore
from askwho.services.connectors.discourse import webhooks as discourse
from askwho.services.connectors.discourse.client import DiscourseClient
from askwho.services.connectors.discourse.pairing import Pairing
from askwho.services.connectors.github import webhooks as github
from askwho.shared.contracts.events import Event
from askwho.shared.errors import InvalidEventError
from askwho.shared.settings import Settings

T = TypeVar("T")
Accept = Callable[[list[Event]], Awaitable[None]]

# Discourse queues a new topic's two webhooks together, so they come milliseconds apart.
PAIRING_SECONDS = 1.0


def webhook_routes(settings: Settings, accept: Accept, store: NoteStore) -> list[web.RouteDef]:
    """`accept` must return only once the events are durable."""
    receiver = _Receiver(settings, accept, store)
    return [
        web.post("/webhooks/discourse", receiver.from_discourse),
        web.post("/webhooks/github", receiver.from_github),
    ]


class _Receiver:
    def __init__(self, settings: Settings, accept: Accept, store: NoteStore) -> None:
        self._settings = settings
        self._accept = accept
        self._store = store
        self._lock = asyncio.Lock()
        self._new_topics = Pairing[discourse.DiscoursePayload](PAIRING_SECONDS)
        key, user = settings.discourse_api_key, settings.discourse_api_user
        client = DiscourseClient(settings.discourse_url, key, user, retries=False)
        self._look_up = client.category if settings.discourse_url else None

    async def from_discourse(self, request: web.Request) -> web.Response:
        body = await self._signed_body(request, "discourse_secret", "X-Discourse-Event-Signature")
        name = _header(request, "X-Discourse-Event")
        if name not in discourse.PARTS:
            return _received(0)
        payload = _decode(body, discourse.DiscoursePayload)
        topic_id = _new_topic(name, payload)
        if topic_id is None:
            return await self._deliver_discourse(name, payload)
        # A question is routed on its first event, so that should have both the tags, which are in
        # `topic_created`, and the text, which is in `post_created`.
        async with self._new_topics.join(topic_id, payload) as other:
            if other and (post := payload.post or other.post):
                name = "post_created"
                payload = discourse.DiscoursePayload(topic=payload.topic or other.topic, post=post)
            return await self._deliver_discourse(name, payload)

    async def from_github(self, request: web.Request) -> web.Response:
        body = await self._signed_body(request, "github_secret", "X-Hub-Signature-256")
        name = _header(request, "X-GitHub-Event")
        if name not in github.EVENTS:
            return _received(0)
        if body.startswith(b"payload="):  # GitHub's default content type is a form.
            body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
        return await self._deliver(
            partial(github.translate, name, _decode(body, github.GitHubPayload))
        )

    async def _deliver_discourse(
        self, name: str, payload: discourse.DiscoursePayload
    ) -> web.Response:
        translate = partial(
            discourse.translate, name, payload, self._settings, look_up=self._look_up
        )
        return await self._deliver(translate)

    async def _deliver(
        self, translate: Callable[[NoteCache, datetime], list[Event]]
    ) -> web.Response:
        # One at a time, since each delivery reads notes that the one before may have changed.
        async with self._lock:
            notes = NoteCache(self._store, self._settings.community)
            try:
                events = await asyncio.to_thread(translate, notes, datetime.now(UTC))
            except (InvalidEventError, OverflowError) as error:
                raise web.HTTPBadRequest(text=str(error)) from None
            if events:
                await self._accept(events)
            await asyncio.to_thread(notes.commit)
        return _received(len(events))

    async def _signed_body(self, request: web.Request, setting: str, header: str) -> bytes:
        # Never 404 or 410, on which Discourse switches the webhook off.
        secret: str = getattr(self._settings, setting)
        if not secret:
            raise web.HTTPForbidden(text=f"this webhook is off until `{setting}` is set")
        body = await request.read()
        expected = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
        given = request.headers.get(header, "")
        if not (given.isascii() and hmac.compare_digest(given, expected)):
            raise web.HTTPUnauthorized(text=f"{header} is missing or doesn't match")
        return body


def _new_topic(name: str, payload: discourse.DiscoursePayload) -> int | None:
    if name == "topic_created" and payload.topic:
        return payload.topic.id
    if name == "post_created" and payload.post and payload.post.post_number == 1:
        return payload.post.topic_id
    return None


def _header(request: web.Request, name: str) -> str:
    if name not in request.headers:
        raise web.HTTPBadRequest(text=f"{name} is missing")
    return request.headers[name]


def _decode(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise web.HTTPBadRequest(text=f"can't read the body: {error}") from None


def _received(events: int) -> web.Response:
    return web.json_response({"accepted": events}, status=202)
