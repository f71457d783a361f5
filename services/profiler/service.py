"""The profiler of one community."""

import logging
from collections import Counter
from collections.abc import Callable
from itertools import groupby

from askwho.services.connectors.erasure import erase_from_cache
from askwho.services.core.service import Context, Service
from askwho.services.profiler import erasure
from askwho.services.profiler.annotation import TopicAnnotator
from askwho.services.profiler.early_edits import EarlyEdits
from askwho.services.profiler.journal_changes import NewEntry
from askwho.services.profiler.journal_writer import JournalWriter
from askwho.shared import metrics
from askwho.shared.contracts.batches import Arrival, EventBatch, Update, UpdateBatch
from askwho.shared.contracts.events import Answer, Erase
from askwho.shared.contracts.facts import Forgotten, Withdrawn
from askwho.shared.state.versions import Receipt
from askwho.shared.store import (
    active_days,
    communities,
    dead_letters,
    deleted_text,
    early_edits,
    invitations,
    journal,
    leases,
    ledger,
    outbox,
    parked,
    routes,
    shared_tags,
    snapshots,
    tombstones,
)
from askwho.shared.store.database import Connection
from askwho.shared.store.dead_letters import Mentions
from askwho.shared.store.notes import Notes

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
            self._early_edits = EarlyEdits(context, community, connection)
            generation = communities.get(connection, community).generation
        self._purge_due = False
        self.topics = TopicAnnotator(context, community, generation)
        if not self.topics.load() and generation:
            # The rebuilt model is lost, so all that called for that rebuild does so again.
            with context.database.write() as connection:
                self.lease.hold(connection)
                self._note_rebuild(connection, generation, through=0)
        self.topics.catch_up(self.position)

    @property
    def position(self) -> int:
        """The journal's last entry."""
        return self._writer.clock.head.seq

    @classmethod
    def pending_communities(cls, context: Context) -> list[str]:
        with context.database.read() as connection:
            due = early_edits.communities_due(connection, context.now())
            return sorted(due.union(snapshots.rebuilt(connection, cls.name)))

    def handle(self, batch: EventBatch) -> None:
        for erasing, group in groupby(batch.arrivals, lambda each: isinstance(each.event, Erase)):
            arrivals = list(group)
            if erasing:
                updates = self._erase(arrivals)
            else:
                with self.context.database.read() as connection:
                    has_groups = self._writer.roster.has_groups
                    arrivals = self._early_edits.admit(
                        connection, arrivals, batch.history, has_groups
                    )
                updates = self._record(arrivals, batch.history)
            if updates:
                self._publish_updates(updates, batch.received_at)
        self._save_if_due()

    def tick(self) -> bool:
        self.topics.catch_up(self.position)
        self._save_if_due()
        return False

    def resume_pending(self) -> None:
        with self.context.database.read() as connection:
            overdue = self._early_edits.due(connection)
            is_rebuilt = self.community in snapshots.rebuilt(connection, self.name)
        if updates := self._record(overdue, history=False):
            self._publish_updates(updates)
        if is_rebuilt:
            self._use_rebuilt_model()

    def close(self) -> None:
        with self.topics.isolated():
            if self.topics.checkpointed:
                self.topics.checkpointed.save(self.lease)

    def _save_if_due(self) -> None:
        with self.topics.isolated():
            if self.topics.checkpointed:
                self.topics.checkpointed.save_if_due(self.lease)
                self.topics.checkpointed.purge_if_due()
        self._purge_due = self._purge_due and not self.context.database.purge()

    def _use_rebuilt_model(self) -> None:
        """Change over, giving the entries since the rebuild the new model's topics."""
        database, generation = self.context.database, self.topics.generation + 1
        topics = TopicAnnotator(self.context, self.community, generation)
        rebuilt_through = topics.load()
        while rebuilt_through and topics.checkpointed and (updates := topics.checkpointed.unread()):
            entries = topics.annotate([update.facts for update in updates], updates[-1].seq)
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
        self.topics = topics
        metrics.REBUILDS.inc()
        log.info("%r now uses its rebuilt models", self.community)
        self._publish_updates([])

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
        generation = self.topics.generation
        self.publish(UpdateBatch(self.community, generation, self.position, updates, received_at))

    def _record(self, arrivals: list[Arrival], history: bool) -> list[Update]:
        community = self.community
        with self.context.database.read() as connection:
            changes = self._writer.prepare(connection, arrivals, history)
        if not (entries := changes.entries) and not self._early_edits.has_changes:
            return []
        self._annotate(entries)
        rows = [entry.row(community) for entry in entries]
        answers = [(e.place.at, e.receipt) for e in entries if type(e.event) is Answer]
        with self.context.database.write() as connection:
            self.lease.hold(connection)
            journal.append(connection, rows)
            journal.rewrite(connection, community, changes.found_votes)
            self._early_edits.commit(connection)
            active_days.add(connection, community, answers)
            shared_tags.remove(connection, community, changes.hidden_answers)
            if changes.blanked:
                self._remove_deleted_text(connection, changes.blanked)
            if late := sum(entry.is_late for entry in entries):
                communities.add_late_posts(connection, community, late, self.context.now())
        for kind, count in Counter(row["type"] for row in rows).items():
            if kind != journal.MOVED:
                metrics.EVENTS.labels(kind).inc(count)
        return [entry.update() for entry in entries]

    def _annotate(self, entries: list[NewEntry]) -> None:
        annotated = self.topics.annotate([entry.facts for entry in entries], self.position)
        for entry, facts in zip(entries, annotated, strict=True):
            entry.facts = facts

    def _remove_deleted_text(self, connection: Connection, question_ids: set[str]) -> None:
        threads = deleted_text.remove(connection, self.community, question_ids)
        gone = Mentions(
            questions={id_ for id_, thread in threads.items() if thread.deleted},
            answers={id_ for thread in threads.values() for id_ in thread.deleted_answers},
        )
        dead_letters.erase(connection, self.community, gone, self.context.settings.community)
        self._purge_due = True

    def _erase(self, arrivals: list[Arrival]) -> list[Update]:
        updates = []
        for arrival in arrivals:
            event = arrival.event
            assert isinstance(event, Erase)
            gone = Mentions(users={event.user_id})
            with self.context.database.write() as connection:
                self.lease.hold(connection)
                if not self._writer.is_erased(event.user_id):
                    receipt = Receipt(arrival.received_at)
                    updates.append(self._erase_one(connection, event, receipt, gone))
                    self._writer = JournalWriter(self.context, self.community, connection)
                dead_letters.erase(
                    connection, self.community, gone, self.context.settings.community
                )
            if self.context.durable:
                erase_from_cache(Notes(self.context.database), self.community, event.user_id)
        if updates and self.context.durable:
            self.context.database.compact()
        self._purge_due = self.context.durable
        metrics.EVENTS.labels("erase").inc(len(updates))
        return updates

    def _erase_one(
        self, connection: Connection, event: Erase, receipt: Receipt, gone: Mentions
    ) -> Update:
        """Adds the person's posts to `gone`."""
        self.context.progress()
        community, user_id = self.community, event.user_id
        digest = self.context.database.person(community, user_id)
        place = self._writer.advance(event.created_at, receipt)
        # Otherwise the notifier could write the id back before it has seen the tombstone.
        leases.exclude(connection, community, "notifier")
        erased = erasure.erase_entries(connection, community, user_id, place.at)
        gone.questions.update(erased.question_ids)
        gone.answers.update(erased.answer_ids)
        hidden = [fact for fact in erased.facts if isinstance(fact, Withdrawn)]
        shared_tags.remove(connection, community, hidden)
        for table in (early_edits, invitations, ledger, outbox, parked, routes):
            table.erase(connection, community, user_id)
        key = self.context.database.digest("erase", digest)
        entry = NewEntry(
            place, key, None, receipt, None, [*erased.facts, Forgotten(place.at, digest)]
        )
        self._annotate([entry])
        if self.topics.checkpointed is None:  # nothing will replace its snapshot
            snapshots.discard_of(connection, community, self.name)
        journal.append(connection, [entry.row(community)])
        tombstones.add(connection, community, digest, place.seq, self.context.now())
        return entry.update()
