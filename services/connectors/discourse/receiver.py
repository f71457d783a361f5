"""Runs Discourse's deliveries and rechecks, one at a time and each within a deadline."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from askwho.services.connectors.core.note_cache import NoteCache, NoteStore
from askwho.services.connectors.discourse import rechecks
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.forum import Forum
from askwho.services.connectors.discourse.pairing import Pairing
from askwho.services.connectors.discourse.payloads import DiscoursePayload
from askwho.services.connectors.discourse.tags import TagVisibility
from askwho.services.connectors.discourse.webhooks import translate
from askwho.shared.contracts.events import Event
from askwho.shared.settings import Settings
from askwho.shared.time_units import MINUTE

log = logging.getLogger(__name__)

# Discourse queues a new topic's two webhooks together, so they come milliseconds apart.
PAIRING_SECONDS = 1.0
# Discourse waits 20 s for an answer, and never retries a delivery that timed out.
_SECONDS_TO_ASK = 8.0
# Rechecks leave most of an admin key's 60 requests a minute to deliveries and messages.
_SECONDS_BETWEEN_RECHECKS = 2.0


class DiscourseReceiver:
    """`accept` must return only once the events are durable."""

    def __init__(
        self, settings: Settings, accept: Callable[[list[Event]], Awaitable[None]], store: NoteStore
    ) -> None:
        self._settings = settings
        self._accept = accept
        self._store = store
        self._lock = asyncio.Lock()
        self._new_topics = Pairing[DiscoursePayload](PAIRING_SECONDS)
        url, key = settings.discourse_url, settings.discourse_api_key
        self._forum = Forum(url, key, settings.discourse_api_user, retries=False) if url else None
        self._tags = TagVisibility(self._forum, lifetime=MINUTE) if self._forum else None
        self._due: dict[str, datetime] = {}
        self._scheduled = asyncio.Event()

    async def receive(self, name: str, payload: DiscoursePayload) -> int:
        """Returns the number of events. Raises `InvalidEventError` for a bad delivery."""
        deadline = time.monotonic() + _SECONDS_TO_ASK
        topic_id = _new_topic(name, payload)
        if topic_id is None:
            return await self._run(partial(translate, name=name, payload=payload), deadline)
        # A question is routed on its first event, so that should have both the tags, which are in
        # `topic_created`, and the text, which is in `post_created`.
        async with self._new_topics.join(topic_id, payload) as other:
            if other and (post := payload.post or other.post):
                name = "post_created"
                payload = DiscoursePayload(topic=payload.topic or other.topic, post=post)
            return await self._run(partial(translate, name=name, payload=payload), deadline)

    async def run_rechecks(self) -> None:
        """Runs until it is cancelled."""
        is_loaded = False
        while True:
            try:
                if not is_loaded:
                    notes = NoteCache(self._store, self._settings.community)
                    self._due = await asyncio.to_thread(rechecks.pending, notes) | self._due
                    is_loaded = True
                await self._run_next_recheck()
            except Exception as error:
                # Its note stays. Most likely the database or the broker is down.
                log.warning("a recheck failed, and will be tried again: %r", error)
                await asyncio.sleep(_SECONDS_TO_ASK)

    async def _run_next_recheck(self) -> None:
        self._scheduled.clear()
        key = min(self._due, key=self._due.__getitem__, default=None)
        wait = (self._due[key] - datetime.now(UTC)).total_seconds() if key else None
        if key is None or (wait and wait > 0):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._scheduled.wait(), wait)
            return
        del self._due[key]
        try:
            await self._run(partial(rechecks.run, key=key), time.monotonic() + _SECONDS_TO_ASK)
        except Exception:
            self._due[key] = datetime.now(UTC)  # It goes behind the others.
            raise
        await asyncio.sleep(_SECONDS_BETWEEN_RECHECKS)

    async def _run(self, work: Callable[[ForumContext], None], deadline: float) -> int:
        # One at a time, since each reads notes that the one before may have changed.
        async with self._lock:
            if self._forum:
                self._forum.set_deadline(deadline)
            notes = NoteCache(self._store, self._settings.community)
            context = ForumContext(
                self._settings, notes, datetime.now(UTC), self._forum, self._tags
            )
            await asyncio.to_thread(work, context)
            if context.events:
                await self._accept(context.events)
            await asyncio.to_thread(notes.commit)
        if context.rechecks:
            self._due |= context.rechecks
            self._scheduled.set()
        return len(context.events)


def _new_topic(name: str, payload: DiscoursePayload) -> int | None:
    if name == "topic_created" and payload.topic:
        return payload.topic.id
    if name == "post_created" and payload.post and payload.post.post_number == 1:
        return payload.post.topic_id
    return None
