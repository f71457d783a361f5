"""Sends the outbox's entries over HTTP with exponential backoff, one thread for each channel."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

import urllib3
from msgspec.structs import replace

from askwho.services.core.service import Context
from askwho.services.core.tasks import sleep_unless_stopped
from askwho.services.notifier.delivery.channel import Delivery, UndeliverableError, load_channel
from askwho.services.notifier.recheck import Rechecked, recheck, rules_time
from askwho.services.notifier.state import NotifierState
from askwho.shared import metrics
from askwho.shared.settings import CHANNELS
from askwho.shared.state import visibility
from askwho.shared.state.roster import Roster
from askwho.shared.store import communities, invitations, journal, ledger, outbox, waiting_events
from askwho.shared.store.database import Connection, DBAPIError
from askwho.shared.store.outbox import OutboxEntry

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_CLAIM_SECONDS = 60
_HELD_SECONDS = 5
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
            await sleep_unless_stopped(stop, 0.25 if relay.is_on else _HELD_SECONDS)

    await asyncio.gather(*(deliver(OutboxRelay(context, name)) for name in CHANNELS))


class _Outcome(NamedTuple):
    name: Literal["delivered", "failed", "held", "refused", "withdrawn", "expired"]
    cause: str = ""
    retry_in: float | None = None


class OutboxRelay:
    """Delivers on one channel, at least once. Several workers' relays can share an outbox.

    For a channel that is turned off, it only expires what was queued earlier.
    """

    def __init__(
        self, context: Context, channel: str, now: Callable[[], float] = time.time
    ) -> None:
        self._context, self._name, self._now = context, channel, now
        self.is_on = channel in context.settings.channels
        self._channel = load_channel(channel, context.settings)
        self._http = urllib3.PoolManager(
            timeout=urllib3.Timeout(total=_TIMEOUT_SECONDS), retries=False
        )
        self._states: dict[str, NotifierState] = {}
        self._retry_after = 0.0

    def deliver_next(self) -> bool:
        """Try the entry that has waited longest. Returns whether there was one."""
        now, database = self._now(), self._context.database
        oldest = now - self._context.settings.max_age
        with database.read() as connection:
            entry = outbox.next_due(connection, self._name, now, None if self.is_on else oldest)
        if entry is None or now < self._retry_after:
            return False
        with database.write() as connection:
            if not outbox.claim(connection, entry, now + _CLAIM_SECONDS):
                return True
        with database.read() as connection:
            is_held, roster = self._look_up(connection, entry.community)
            rows = ledger.numbered(connection, entry.community, entry.number)
            checked = rows and _for_recipient(
                recheck(self._context, connection, rows[0], roster), entry
            )
        if not checked:
            outcome = _Outcome("withdrawn")  # its record is damaged
        elif entry.queued_at < oldest:
            log.warning("gave up a %s delivery after %d attempts", self._name, entry.attempts)
            outcome = _Outcome("expired", "it could not be sent in time")
        elif is_held:
            outcome = _Outcome("held", retry_in=_HELD_SECONDS)
        else:
            outcome = self._attempt(entry, checked, roster, now)
        metrics.DELIVERIES.labels(self._name, outcome.name).inc()
        with database.write() as connection:
            self._settle(connection, entry, checked or None, outcome)
        return True

    def _look_up(self, connection: Connection, community: str) -> tuple[bool, Roster]:
        """Whether the community's messages must wait, and its people's settings."""
        state = self._states.get(community) or NotifierState(self._context, community, connection)
        state = self._states[community] = state.refreshed(connection)
        # Events that wait for the profiler may hold an opt-out.
        is_behind = bool(waiting_events.numbers(connection, community))
        return is_behind or state.modes.effective != "live", state.roster(journal.END)

    def _attempt(
        self, entry: OutboxEntry, checked: Rechecked, roster: Roster, now: float
    ) -> _Outcome:
        if self._channel.needs_experts and not checked.record.experts:
            return _Outcome("withdrawn")
        reader = roster[entry.recipient] if entry.recipient else visibility.ANYONE
        delivery = Delivery(checked.record, visibility.readable(checked.thread, reader), roster)
        backoff = min(2.0 ** min(entry.attempts, 20), _LONGEST_BACKOFF)
        try:
            url, headers, body = self._channel.request(delivery, now)
            response = self._http.request(
                "POST", url, body, headers=_JSON | headers, preload_content=False
            )
            response.close()
        except UndeliverableError as error:
            return _Outcome("refused", str(error))
        except urllib3.exceptions.HTTPError as error:
            # The error's text would hold the URL, which for Slack is the secret.
            log.warning("a %s delivery failed: %s", self._name, type(error).__name__)
            return _Outcome("failed", retry_in=backoff)
        if 200 <= response.status < 300:
            return _Outcome("delivered")
        log.warning("a %s delivery got HTTP %d", self._name, response.status)
        if response.status in _REFUSED:
            return _Outcome("refused", f"the receiver answered HTTP {response.status}")
        with suppress(urllib3.exceptions.InvalidHeader):
            asked = urllib3.Retry().get_retry_after(response) or 0
            self._retry_after, backoff = self._now() + asked, max(backoff, asked)
        return _Outcome("failed", retry_in=backoff)

    def _settle(
        self,
        connection: Connection,
        entry: OutboxEntry,
        checked: Rechecked | None,
        outcome: _Outcome,
    ) -> None:
        """Record what became of a message, in the outbox and in its invitations."""
        community = entry.community
        if outcome.retry_in is not None:
            attempts = entry.attempts + (outcome.name == "failed")
            outbox.postpone(connection, entry, self._now() + outcome.retry_in, attempts)
            return
        outbox.remove(connection, entry)
        if checked is None:
            return
        now, changes_loads = (
            rules_time(self._context, connection, community),
            checked.withdrawn != [],
        )
        for invitation, cause in checked.withdrawn:
            invitations.mark_undelivered(connection, community, invitation, "withdrawn", cause)
        for invitation in checked.standing:
            if outcome.name in ("refused", "expired"):
                cause = f"{self._name}: {outcome.cause}"
                invitations.mark_undelivered(connection, community, invitation, outcome.name, cause)
                changes_loads = True
            else:
                invitations.mark_delivered(connection, community, invitation, now)
        if changes_loads:
            communities.note_load_change(connection, community)


def _for_recipient(checked: Rechecked, entry: OutboxEntry) -> Rechecked:
    if not (user_id := entry.recipient):
        return checked
    experts = [expert for expert in checked.record.experts if expert.user_id == user_id]
    return Rechecked(
        replace(checked.record, experts=experts),
        checked.thread,
        [each for each in checked.standing if each.user_id == user_id],
        [each for each in checked.withdrawn if each[0].user_id == user_id],
    )
