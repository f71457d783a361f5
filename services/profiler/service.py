"""The profiler of one community."""

import logging
from collections import Counter
from collections.abc import Callable
from itertools import groupby

from askwho.services.core.service import Context, Service
from askwho.services.profiler import annotation, erasure
from askwho.services.profiler.journal_writer import JournalWriter, NewEntry
from askwho.shared import metrics
from askwho.shared.contracts.batches import EventBatch, Update, UpdateBatch
from askwho.shared.contracts.events import Erase, Event, seconds
from askwho.shared.contracts.facts import Forgotten
from askwho.shared.store import (
    communities,
    dead_letters,
    invitations,
    journal,
    leases,
    ledger,
    outbox,
    parked,
    routes,
    snapshots,
    tombstones,
)
from askwho.shared.store.database import Connection

log = logging.getLogger(__name__)


class Profiler(Service[EventBatch, UpdateBatch]):
    """Writes events to the journal with their facts, and passes those on."""

    name = "profiler"

    def __init__(
        self, context: Context, community: str, publish: Callable[[UpdateBatch], object]
    ) -> None:
        with context.database.write() as connection:
            communities.register(connection, community, context.settings.max_communities)
        super().__init__(context, community, publish)
        with context.database.read() as connection:
            self._writer = JournalWriter(context, community, connection)
            generation = communities.get(connection, community).generation
        self.checkpointed = annotation.open_topic_model(context, community, generation)
        if generation and not self.checkpointed.position:
            # The rebuilt model is lost, so all that called for that rebuild does so again.
            with context.database.write() as connection:
                self.lease.hold(connection)
                self._note_rebuild(connection, generation, through=0)
        annotation.catch_up(self.checkpointed)

    @classmethod
    def pending_communities(cls, context: Context) -> list[str]:
        with context.database.read() as connection:
            return snapshots.rebuilt(connection, cls.name)

    def handle(self, batch: EventBatch) -> None:
        for erasing, run in groupby(batch.events, lambda event: isinstance(event, Erase)):
            events = list(run)
            updates = self._erase(events) if erasing else self._record(events, batch.history)
            if updates:
                self._publish_updates(updates, batch.received_at)
        self.checkpointed.save_if_due(self.lease)

    def tick(self) -> bool:
        self.checkpointed.save_if_due(self.lease)
        self.checkpointed.purge_if_due()
        return False

    def resume_pending(self) -> None:
        """Change over to a rebuilt model, giving the entries since the rebuild its topics."""
        database, generation = self.context.database, self.checkpointed.generation + 1
        checkpointed = annotation.open_topic_model(self.context, self.community, generation)
        rebuilt_through = checkpointed.position
        while rebuilt_through and (updates := checkpointed.unread()):
            entries = annotation.annotate(checkpointed, [u.facts for u in updates], updates[-1].seq)
            changes = {
                update.seq: {"facts": journal.encode_facts(facts)}
                for update, facts in zip(updates, entries, strict=True)
            }
            with database.write() as connection:
                self.lease.hold(connection)
                journal.rewrite(connection, self.community, changes)
        with database.write() as connection:
            self.lease.hold(connection)
            if not rebuilt_through:
                snapshots.discard(connection, self.community, generation)
                return
            self._note_rebuild(connection, generation, rebuilt_through)
            snapshots.discard_before(connection, self.community, generation)
        self.checkpointed = checkpointed
        metrics.REBUILDS.inc()
        log.info("%r now uses its rebuilt models", self.community)
        self._publish_updates([])

    def close(self) -> None:
        self.checkpointed.save(self.lease)

    def _note_rebuild(self, connection: Connection, generation: int, through: int) -> None:
        late = journal.count_late(connection, self.community, through)
        communities.change(
            connection,
            self.community,
            generation=generation,
            rebuilt_through=through,
            late_posts=late,
        )

    def _publish_updates(self, updates: list[Update], received_at: float = 0) -> None:
        generation, through = self.checkpointed.generation, self.checkpointed.position
        self.publish(UpdateBatch(self.community, generation, through, updates, received_at))

    def _record(self, events: list[Event], history: bool) -> list[Update]:
        with self.context.database.read() as connection:
            new, found_votes = self._writer.prepare(connection, events)
        if not new:
            return []
        self._annotate(new)
        rows = [entry.row(self.community, history) for entry in new]
        with self.context.database.write() as connection:
            self.lease.hold(connection)
            journal.append(connection, rows)
            journal.rewrite(connection, self.community, found_votes)
            if late := sum(map(journal.is_late, rows)):
                communities.add_late_posts(connection, self.community, late, self.context.now())
        for kind, count in Counter(row["type"] for row in rows).items():
            metrics.EVENTS.labels(kind).inc(count)
        return [entry.update(history) for entry in new]

    def _annotate(self, new: list[NewEntry]) -> None:
        facts = [entry.facts for entry in new]
        annotated = annotation.annotate(self.checkpointed, facts, new[-1].place.seq)
        for entry, entry_facts in zip(new, annotated, strict=True):
            entry.facts = entry_facts

    def _erase(self, events: list[Event]) -> list[Update]:
        updates = []
        for event in events:
            assert isinstance(event, Erase)
            with self.context.database.write() as connection:
                self.lease.hold(connection)
                dead_letters.erase(
                    connection, self.community, event.user_id, self.context.settings.community
                )
                if not self._writer.is_erased(event.user_id):
                    updates.append(self._erase_one(connection, event))
                    self._writer = JournalWriter(self.context, self.community, connection)
        metrics.EVENTS.labels("erase").inc(len(updates))
        return updates

    def _erase_one(self, connection: Connection, event: Erase) -> Update:
        self.context.progress()
        community, user_id = self.community, event.user_id
        digest = self.context.database.person(community, user_id)
        place = self._writer.advance(seconds(event.created_at))
        # Otherwise the notifier could write the id back before it has seen the tombstone.
        leases.exclude(connection, community, "notifier")
        facts, asked = erasure.erase_entries(connection, community, user_id, place.at)
        ledger.erase(connection, community, user_id, asked)
        for table in (invitations, outbox, parked, routes):
            table.erase(connection, community, user_id)
        key = self.context.database.digest("erase", digest)
        entry = NewEntry(place, key, None, None, [*facts, Forgotten(place.at, digest)])
        self._annotate([entry])
        journal.append(connection, [entry.row(community, history=False)])
        tombstones.add(connection, community, digest, place.seq, self.context.now())
        return entry.update(history=False)
