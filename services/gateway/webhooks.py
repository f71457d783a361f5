"""The webhooks' HTTP side: check the signature, translate, and answer once it is durable."""

import asyncio
import hmac
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import parse_qs

import msgspec
from aiohttp import web

from askwho.services.connectors.core.note_cache import NoteCache, NoteStore
from askwho.services.connectors.discourse.payloads import DiscoursePayload
from askwho.services.connectors.discourse.receiver import DiscourseReceiver
from askwho.services.connectors.discourse.webhooks import PARTS
from askwho.services.connectors.github import webhooks as github
from askwho.services.connectors.github.delivery import WebhookDelivery
from askwho.services.connectors.github.payloads import GitHubPayload
from askwho.shared.contracts.events import Event
from askwho.shared.errors import InvalidEventError
from askwho.shared.settings import Settings

T = TypeVar("T")
Accept = Callable[[list[Event]], Awaitable[None]]


def add_webhooks(
    app: web.Application, settings: Settings, accept: Accept, store: NoteStore
) -> None:
    """`accept` must return only once the events are durable."""
    webhooks = _Webhooks(settings, accept, store)
    app.router.add_post("/webhooks/discourse", webhooks.from_discourse)
    app.router.add_post("/webhooks/github", webhooks.from_github)
    if settings.discourse_secret:
        app.cleanup_ctx.append(webhooks.rechecking)


class _Webhooks:
    def __init__(self, settings: Settings, accept: Accept, store: NoteStore) -> None:
        self._settings = settings
        self._accept = accept
        self._store = store
        self._discourse = DiscourseReceiver(settings, accept, store)
        self._github_lock = asyncio.Lock()

    async def rechecking(self, _: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(self._discourse.run_rechecks())
        yield
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    async def from_discourse(self, request: web.Request) -> web.Response:
        body = await self._signed_body(request, "discourse_secret", "X-Discourse-Event-Signature")
        name = _header(request, "X-Discourse-Event")
        if name not in PARTS:
            return _received(0)
        return await _answered(self._discourse.receive(name, _decode(body, DiscoursePayload)))

    async def from_github(self, request: web.Request) -> web.Response:
        body = await self._signed_body(request, "github_secret", "X-Hub-Signature-256")
        name = _header(request, "X-GitHub-Event")
        if name not in github.EVENTS:
            return _received(0)
        if body.startswith(b"payload="):  # GitHub's default content type is a form.
            body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
        delivery_id = ascii(request.headers.get("X-GitHub-Delivery", "")[:64])[1:-1]
        return await _answered(self._github(name, _decode(body, GitHubPayload), delivery_id))

    async def _github(self, name: str, payload: GitHubPayload, delivery_id: str) -> int:
        # One at a time, since each delivery reads notes that the one before may have changed.
        async with self._github_lock:
            notes = NoteCache(self._store, self._settings.community)
            delivery = WebhookDelivery(notes, datetime.now(UTC), delivery_id)
            events = await asyncio.to_thread(github.translate, name, payload, delivery)
            if events:
                await self._accept(events)
            await asyncio.to_thread(notes.commit)
        return len(events)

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


def _header(request: web.Request, name: str) -> str:
    if name not in request.headers:
        raise web.HTTPBadRequest(text=f"{name} is missing")
    return request.headers[name]


def _decode(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise web.HTTPBadRequest(text=f"can't read the body: {error}") from None


async def _answered(delivering: Awaitable[int]) -> web.Response:
    try:
        return _received(await delivering)
    except (InvalidEventError, OverflowError) as error:
        raise web.HTTPBadRequest(text=str(error)) from None


def _received(events: int) -> web.Response:
    return web.json_response({"accepted": events}, status=202)
