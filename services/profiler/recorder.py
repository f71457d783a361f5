"""Gives accepted events to the profiler, and loses none when it fails."""

import logging
import uuid
from collections.abc import Callable

from msgspec.structs import replace

from askwho.services.core.host import SHARED_ERRORS, ServiceHost
from askwho.services.core.service import Context
from askwho.services.profiler import intake
from askwho.shared.contracts.batches import EventBatch, UpdateBatch
from askwho.shared.contracts.dead_letters import DeadLetter
from askwho.shared.contracts.events import encode_event
from askwho.shared.errors import CommunityLimitError
from askwho.shared.store import dead_letters, tombstones, waiting_events
from askwho.shared.store.database import Connection
from askwho.shared.store.dead_letters import Mentions, Refusal

log = logging.getLogger(__name__)


class EventRecorder:
    """An event on which the profiler fails becomes a dead letter.

    The events of a community that can't be loaded at all wait in SQL, in order, until it can.
    """

    def __init__(
        self,
        context: Context,
        host: ServiceHost[EventBatch, UpdateBatch],
        publish: Callable[[list[DeadLetter]], object] = lambda _: None,
    ) -> None:
        self._context, self._host, self._publish = context, host, publish

    def record(self, batch: EventBatch) -> None:
        """Once this returns, each event is in the journal, waiting, or a dead letter."""
        try:
            self._resume(batch.community)
            self._record(batch)
        except CommunityLimitError as error:
            self._refuse(batch, str(error))

    def resume_waiting(self, owns: Callable[[str], bool] = lambda _: True) -> None:
        with self._context.database.read() as connection:
            waiting = waiting_events.communities(connection)
        for community in filter(owns, waiting):
            self._resume(community)

    def store_dead_letters(self, refusals: list[Refusal]) -> None:
        with self._context.database.write() as connection:
            refusals = [self._unless_erased(connection, refusal) for refusal in refusals]
            dead_letters.add(connection, refusals)
        self._publish([refusal.letter for refusal in refusals])

    def _resume(self, community: str) -> None:
        database = self._context.database
        with database.read() as connection:
            numbers = waiting_events.numbers(connection, community)
        for number in numbers:
            if not self._load(community):
                return
            with database.read() as connection:
                batch = waiting_events.load(connection, community, number)
            if batch:
                self._record(batch)
            with database.write() as connection:
                waiting_events.remove(connection, community, number)

    def _load(self, community: str) -> bool:
        """Raises `CommunityLimitError` if there is no room for another community."""
        refusal = None
        if not self._host.is_backing_off(community):
            with self._host.isolated(community):
                try:
                    with self._host.loaded(community):
                        return True
                except CommunityLimitError as error:
                    refusal = error
        if refusal:
            raise refusal
        return False

    def _record(self, batch: EventBatch) -> None:
        if not self._load(batch.community):
            with self._context.database.write() as connection:
                waiting_events.add(connection, batch)
            return
        try:
            self._host.handle(batch)
        except SHARED_ERRORS:
            raise
        except Exception as error:
            if batch.size > 1:  # bisect, so that as few as may be are refused
                for part in batch.parts():
                    self._record(part)
                return
            log.exception("the profiler of %r failed", batch.community)
            self._refuse(batch, f"askwho failed: {type(error).__name__}")

    def _refuse(self, batch: EventBatch, cause: str) -> None:
        messages = (
            intake.Message(
                encode_event(arrival.event),
                f"profiler/{uuid.uuid4()}",
                arrival.received_at,
                history=batch.history,
            )
            for arrival in batch.arrivals
        )
        self.store_dead_letters([intake.refuse(message, cause) for message in messages])

    def _unless_erased(self, connection: Connection, refusal: Refusal) -> Refusal:
        mentions, person = refusal.mentions, self._context.database.person
        for community in mentions.communities or {self._context.settings.community}:
            if any(tombstones.exists(connection, person(community, u)) for u in mentions.users):
                cause = "invalid, and its author is erased"
                return Refusal(replace(refusal.letter, payload=b"", cause=cause), Mentions())
        return refusal
