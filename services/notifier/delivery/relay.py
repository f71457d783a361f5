"""Sends the outbox's entries over HTTP with exponential backoff, one thread for each channel."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

import urllib3

from askwho.services.core.service import Context
from askwho.services.core.tasks import sleep_unless_stopped
from askwho.services.notifier.delivery.channel import Delivery, load_channel
from askwho.services.notifier.state import NotifierState
from askwho.shared import metrics
from askwho.shared.contracts.recommendations import decode_recommendation
from askwho.shared.store import communities, journal, ledger, outbox
from askwho.shared.store.database import DBAPIError
from askwho.shared.store.outbox import OutboxEntry

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_CLAIM_SECONDS = 60
_JSON = {"Content-Type": "application/json"}
_LONGEST_BACKOFF = 900
# These fault the message itself. Anything else, a wrong key included, may yet be put right.
_REFUSED = (400, 413, 422)


async def keep_delivering(context: Context, stop: asyncio.Event) -> None:
    async def deliver(relay: OutboxRelay) -> None:
        while not stop.is_set():
            with suppress(DBAPIError):  # the notifier reports that
                if await asyncio.to_thread(relay.deliver_next):
                    continue
            await sleep_unless_stopped(stop, 0.25)

    names = context.settings.channels
    await asyncio.gather(*(deliver(OutboxRelay(context, name)) for name in names))


class OutboxRelay:
    """Delivers on one channel, at least once. Several workers' relays can share an outbox."""

    def __init__(
        self, context: Context, channel: str, now: Callable[[], float] = time.time
    ) -> None:
        self._context, self._name, self._now = context, channel, now
        self._channel = load_channel(channel, context.settings)
        self._http = urllib3.PoolManager(
            timeout=urllib3.Timeout(total=_TIMEOUT_SECONDS), retries=False
        )
        self._states: dict[str, NotifierState] = {}
        self._retry_after = 0.0

    def deliver_next(self) -> bool:
        """Try the entry that has waited longest. Returns whether there was one."""
        now = self._now()
        with self._context.database.read() as connection:
            entry = outbox.next_due(connection, self._name, now)
        if entry is None or now < self._retry_after:
            return False
        with self._context.database.write() as connection:
            if not outbox.claim(connection, entry, now + _CLAIM_SECONDS):
                return True
        outcome, wait = self._attempt(entry, now)
        metrics.DELIVERIES.labels(self._name, outcome).inc()
        with self._context.database.write() as connection:
            if wait is None:
                outbox.remove(connection, entry)
            else:
                attempts = entry.attempts + (outcome == "failed")
                outbox.postpone(connection, entry, self._now() + wait, attempts)
        return True

    def _attempt(self, entry: OutboxEntry, now: float) -> tuple[str, float | None]:
        """The outcome, and how long to wait if there is to be another attempt."""
        settings = self._context.settings
        if now - entry.queued_at > settings.max_age:
            log.warning("gave up a %s delivery after %d attempts", self._name, entry.attempts)
            return "expired", None
        mode, delivery = self._look_up(entry)
        if (mode or settings.mode) != "live":
            return "held", 30
        if (request := self._channel.request(delivery, now)) is None:
            return "dropped", None
        backoff = min(2.0 ** min(entry.attempts, 20), _LONGEST_BACKOFF)
        try:
            response = self._http.request(
                "POST",
                request.url,
                request.body,
                headers=_JSON | request.headers,
                preload_content=False,
            )
            response.close()
        except urllib3.exceptions.HTTPError as error:
            # The error's text would hold the URL, which for Slack is the secret.
            log.warning("a %s delivery failed: %s", self._name, type(error).__name__)
            return "failed", backoff
        if 200 <= response.status < 300:
            return "delivered", None
        log.warning("a %s delivery got HTTP %d", self._name, response.status)
        if response.status in _REFUSED:
            return "refused", None
        with suppress(urllib3.exceptions.InvalidHeader):
            asked = urllib3.Retry().get_retry_after(response) or 0
            self._retry_after, backoff = self._now() + asked, max(backoff, asked)
        return "failed", backoff

    def _look_up(self, entry: OutboxEntry) -> tuple[str | None, Delivery]:
        community = entry.community
        with self._context.database.read() as connection:
            stored = ledger.record(connection, community, entry.number)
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
        return mode, Delivery(stored, record, entry.recipient, question, state.roster(journal.END))
