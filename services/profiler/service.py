"""The profiler of one community."""

import logging
from collections import Counter
from collections.abc import Callable
from itertools import groupby

from sqlalchemy import Connection

from askwho.services.profiler import erasure, topical
from askwho.services.profiler.scribe import Draft, Scribe
from askwho.services.service import Context, Service
from askwho.shared import metrics
from askwho.shared.batches import EventBatch, Update, UpdateBatch
from askwho.shared.events import Erase, Event, seconds
from askwho.shared.facts import Forgotten
from askwho.shared.store import (
    communities,
    dead_letters,
    journal,
    leases,
    ledger,
    parked,
    snapshots,
)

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
            self._scribe = Scribe(context, community, connection)
            generation = communities.get(connection, community).generation
        self.replica = topical.open_interests(context, community, generation)
        if generation and not self.replica.position:
            # The rebuilt model is lost, so all that called for that rebuild does so again.
            with context.database.write() as connection:
                self.lease.hold(connection)
                self._note_rebuild(connection, generation, through=0)
        topical.catch_up(self.replica)

    @classmethod
    def waiting(cls, context: Context) -> list[str]:
        with context.database.read() as connection:
            return snapshots.rebuilt(connection, cls.name)

    def handle(self, batch: EventBatch) -> None:
        for erasing, run in groupby(batch.events, lambda event: isinstance(event, Erase)):
            events = list(run)
            updates = self._erase(events) if erasing else self._record(events, batch.history)
            if updates:
                self._announce(updates, batch.received_at)
        self.replica.save_if_due(self.lease)

    def tick(self) -> bool:
        self.replica.save_if_due(self.lease)
        self.replica.purge_if_due()
        return False

    def attend(self) -> None:
        """Change over to a rebuilt model, giving the entries since the rebuild its topics."""
        database, generation = self.context.database, self.replica.generation + 1
        replica = topical.open_interests(self.context, self.community, generation)
        rebuilt_through = replica.position
        while rebuilt_through and (updates := replica.unread()):
            entries = topical.annotate(replica, [u.facts for u in updates], updates[-1].seq)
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
        self.replica = replica
        metrics.REBUILDS.inc()
        log.info("%r now uses its rebuilt models", self.community)
        self._announce([])

    def close(self) -> None:
        self.replica.save(self.lease)

    def _note_rebuild(self, connection: Connection, generation: int, through: int) -> None:
        late = journal.count_late(connection, self.community, through)
        communities.change(
            connection,
            self.community,
            generation=generation,
            rebuilt_through=through,
            late_posts=late,
        )

    def _announce(self, updates: list[Update], received_at: float = 0) -> None:
        generation, through = self.replica.generation, self.replica.position
        self.publish(UpdateBatch(self.community, generation, through, updates, received_at))

    def _record(self, events: list[Event], history: bool) -> list[Update]:
        with self.context.database.read() as connection:
            drafts, found_votes = self._scribe.draft(connection, events)
        if not drafts:
            return []
        self._annotate(drafts)
        rows = [draft.row(self.community, history) for draft in drafts]
        with self.context.database.write() as connection:
            self.lease.hold(connection)
            journal.append(connection, rows)
            journal.rewrite(connection, self.community, found_votes)
            if late := sum(map(journal.is_late, rows)):
                communities.add_late_posts(connection, self.community, late, self.context.now())
        for kind, count in Counter(row["type"] for row in rows).items():
            metrics.EVENTS.labels(kind).inc(count)
        return [draft.update(history) for draft in drafts]

    def _annotate(self, drafts: list[Draft]) -> None:
        facts = [draft.facts for draft in drafts]
        annotated = topical.annotate(self.replica, facts, drafts[-1].place.seq)
        for draft, draft_facts in zip(drafts, annotated, strict=True):
            draft.facts = draft_facts

    def _erase(self, events: list[Event]) -> list[Update]:
        updates = []
        for event in events:
            assert isinstance(event, Erase)
            with self.context.database.write() as connection:
                self.lease.hold(connection)
                dead_letters.erase(
                    connection, self.community, event.user_id, self.context.settings.community
                )
                if not self._scribe.is_erased(event.user_id):
                    updates.append(self._erase_one(connection, event))
                    self._scribe = Scribe(self.context, self.community, connection)
        metrics.EVENTS.labels("erase").inc(len(updates))
        return updates

    def _erase_one(self, connection: Connection, event: Erase) -> Update:
        self.context.progress()
        community, user_id = self.community, event.user_id
        digest = self.context.database.person(community, user_id)
        place = self._scribe.advance(seconds(event.created_at))
        # Otherwise the notifier could write the id back before it has seen the tombstone.
        leases.exclude(connection, community, "notifier")
        facts, asked = erasure.erase_entries(connection, community, user_id, place.at)
        ledger.erase(connection, community, user_id, asked)
        parked.erase(connection, community, user_id)
        key = self.context.database.digest("erase", digest)
        draft = Draft(place, key, None, None, [*facts, Forgotten(place.at, digest)])
        self._annotate([draft])
        journal.append(connection, [draft.row(community, history=False)])
        journal.bury(connection, community, digest, place.seq, self.context.now())
        return draft.update(history=False)
