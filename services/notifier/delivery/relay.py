"""Empties the outbox beside the stream, so that a slow receiver holds up nothing but itself."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import urllib3
from sqlalchemy import Row, select
from sqlalchemy.exc import DBAPIError

from askwho.services.core.service import Context
from askwho.services.core.tasks import pause
from askwho.services.notifier.delivery import channel as channels
from askwho.services.notifier.state import NotifierState
from askwho.shared import metrics
from askwho.shared.contracts.recommendations import decode_recommendation
from askwho.shared.store import communities, journal
from askwho.shared.store.schema import outbox, recommendations

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_CLAIM_SECONDS = 60
_LONGEST_BACKOFF = 900
# These fault the message itself. Anything else, a wrong key included, may yet be put right.
_REFUSED = (400, 413, 422)


async def keep_delivering(context: Context, stop: asyncio.Event) -> None:
    async def deliver(relay: OutboxRelay) -> None:
        while not stop.is_set():
            with suppress(DBAPIError):  # the notifier reports that
                if await asyncio.to_thread(relay.deliver_next):
                    continue
            await pause(stop, 0.25)

    names = channels.configured(context.settings)
    await asyncio.gather(*(deliver(OutboxRelay(context, name)) for name in names))


class OutboxRelay:
    """Delivers on one channel, at least once. Several workers' couriers can share an outbox."""

    def __init__(
        self, context: Context, channel: str, now: Callable[[], float] = time.time
    ) -> None:
        self._context, self._channel, self._now = context, channel, now
        self._compose = channels.configured(context.settings)[channel]
        self._http = urllib3.PoolManager(
            timeout=urllib3.Timeout(total=_TIMEOUT_SECONDS), retries=False
        )
        self._states: dict[str, NotifierState] = {}
        self._retry_after = 0.0

    def deliver_next(self) -> bool:
        """Try the entry that has waited longest. Returns whether there was one."""
        now = self._now()
        with self._context.database.read() as connection:
            due = select(outbox).where(outbox.c.channel == self._channel, outbox.c.due_at <= now)
            entry = connection.execute(due.order_by("due_at", "number").limit(1)).first()
        if entry is None or now < self._retry_after:
            return False
        if self._change(entry, outbox.c.due_at == entry.due_at, due_at=now + _CLAIM_SECONDS):
            outcome, wait = self._attempt(entry, now)
            metrics.DELIVERIES.labels(self._channel, outcome).inc()
            if wait is None:
                with self._context.database.write() as connection:
                    connection.execute(outbox.delete().filter_by(**_key(entry)))
            else:
                tried = entry.attempts + (outcome == "failed")
                self._change(entry, due_at=self._now() + wait, attempts=tried)
        return True

    def _attempt(self, entry: Row[Any], now: float) -> tuple[str, float | None]:
        """The outcome, and how long to wait if there is to be another attempt."""
        settings = self._context.settings
        if now - entry.queued_at > settings.max_age:
            log.warning("gave up a %s delivery after %d attempts", self._channel, entry.attempts)
            return "expired", None
        mode, delivery = self._look_up(entry)
        if (mode or settings.mode) != "live":
            return "held", 30
        if (request := self._compose(delivery, settings, now)) is None:
            return "dropped", None
        backoff = min(2.0 ** min(entry.attempts, 20), _LONGEST_BACKOFF)
        try:
            response = self._http.request(
                "POST", request.url, request.body, headers=request.headers, preload_content=False
            )
            response.close()
        except urllib3.exceptions.HTTPError as error:
            # The error's text would hold the URL, which for Slack is the secret.
            log.warning("a %s delivery failed: %s", self._channel, type(error).__name__)
            return "failed", backoff
        if 200 <= response.status < 300:
            return "delivered", None
        log.warning("a %s delivery got HTTP %d", self._channel, response.status)
        if response.status in _REFUSED:
            return "refused", None
        with suppress(urllib3.exceptions.InvalidHeader):
            asked = urllib3.Retry().get_retry_after(response) or 0
            self._retry_after, backoff = self._now() + asked, max(backoff, asked)
        return "failed", backoff

    def _look_up(self, entry: Row[Any]) -> tuple[str | None, channels.Delivery]:
        community = entry.community
        with self._context.database.read() as connection:
            stored = connection.execute(
                select(recommendations.c.record).filter_by(community=community, number=entry.number)
            ).scalar_one()
            record = decode_recommendation(stored)
            cited = {reason.question_id for expert in record.experts for reason in expert.reasons}
            threads = journal.threads(
                connection, community, {record.question_id, *filter(None, cited)}
            )
            state = self._states.get(community) or NotifierState(
                self._context, community, connection
            )
            state = self._states[community] = state.refreshed(connection)
            mode = communities.get(connection, community).mode
        # A question that a reason quotes may have been restricted or deleted while this waited.
        hidden = {question_id for question_id, thread in threads.items() if not thread.is_public}
        record, thread = record.without(cited=hidden), threads[record.question_id]
        question = None if thread.deleted else thread.question
        return mode, channels.Delivery(
            stored, record, entry.recipient, question, state.roster(journal.END)
        )

    def _change(self, entry: Row[Any], *conditions: Any, **values: object) -> bool:
        change = outbox.update().filter_by(**_key(entry)).where(*conditions).values(**values)
        with self._context.database.write() as connection:
            return bool(connection.execute(change).rowcount)


def _key(entry: Row[Any]) -> dict[str, Any]:
    return {column.name: getattr(entry, column.name) for column in outbox.primary_key}
