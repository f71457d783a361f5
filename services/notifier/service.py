"""The notifier of one community."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from heapq import nsmallest

import msgspec

from askwho.services.core.service import Context, Service
from askwho.services.notifier.decision_writer import DecisionWriter
from askwho.services.notifier.recheck import recheck, rules_time
from askwho.services.notifier.routing import Decision, RoutingTransaction
from askwho.services.notifier.state import NotifierState
from askwho.shared import metrics
from askwho.shared.contracts.batches import Outgoing, RankingBatch
from askwho.shared.store import invitations, journal, ledger, parked, people, routes, waiting_events
from askwho.shared.store.database import Connection
from askwho.shared.store.ledger import LedgerRow

log = logging.getLogger(__name__)

_WAVES_A_TICK = 500
_TAKEOVER_SECONDS = 60


class Notifier(Service[RankingBatch, list[Outgoing]]):
    """Turns rankings into invitations. The ledger makes a repeated ranking harmless.

    On the wall clock it sees the whole journal. On the events' clock it sees only the past, even
    when the journal is ahead, and a timer fires before the first event later than its deadline.
    """

    name = "notifier"

    def __init__(
        self, context: Context, community: str, publish: Callable[[list[Outgoing]], object]
    ) -> None:
        super().__init__(context, community, publish)
        with context.database.read() as connection:
            self._state = NotifierState(context, community, connection)
        self._writer = DecisionWriter(context, community)
        self._marked = self.lease.published_through
        self._publish_backlog()

    @classmethod
    def pending_communities(cls, context: Context) -> list[str]:
        with context.database.read() as connection:
            found = ledger.with_records_unpublished(connection) | parked.communities(connection)
            if context.settings.clock == "wall":
                found |= routes.with_waves_due(connection, context.now())
            if context.settings.mode != "paused":
                found |= routes.resumable_communities(connection)
        return sorted(found)

    def handle(self, batch: RankingBatch) -> None:
        question_ids = {ranked.ranking.question_id for ranked in batch.ranked}
        if self.context.settings.clock == "event":
            self._play(batch, question_ids)
        elif question_ids:
            with self._transaction(question_ids) as routing:
                now = self.context.now()
                for ranked in batch.ranked:
                    routing.admit(ranked, batch.model, now, journal.END)
        if batch.received_at:
            waited = time.time() - batch.received_at
            for _ in batch.ranked:
                metrics.LATENCY_SECONDS.observe(max(waited, 0))

    def resume_pending(self) -> None:
        with self.context.database.write() as connection:
            self.lease.hold(connection)  # what waits may be the work of a later holder
            batches = parked.batches(connection, self.community)
        for batch in batches:
            self.handle(batch)
            with self.context.database.write() as connection:
                parked.remove(connection, batch)
        self._publish_backlog()
        self._resume_paused()

    def tick(self) -> bool:
        now, timers = self.context.now(), self._state.timers
        due = self.context.settings.clock == "wall" and bool(timers) and timers[0][0] < now
        if due:
            with self.context.database.read() as connection:
                due = not waiting_events.numbers(connection, self.community)  # opt-outs, maybe
        if due:
            soonest = {id_ for due_at, id_ in nsmallest(_WAVES_A_TICK, timers) if due_at < now}
            with self._transaction(soonest) as routing:
                routing.fire(now, journal.END, now)
        self.close()
        return due

    def close(self) -> None:
        if self._marked != self.lease.published_through:
            with self.context.database.write() as connection:
                self.lease.hold(connection)
                if self.context.settings.broker:
                    invitations.mark_published(
                        connection, self.community, self.lease.published_through
                    )
            self._marked = self.lease.published_through

    def _resume_paused(self) -> None:
        with self.context.database.read() as connection:
            self._state = self._state.refreshed(connection)
            if self._state.modes.effective == "paused":
                return
            question_ids = routes.paused(connection, self.community, _WAVES_A_TICK)
            now = rules_time(self.context, connection, self.community)
        if question_ids:
            with self._transaction(set(question_ids)) as routing:
                for question_id in question_ids:
                    routing.resume(question_id, now)

    def _play(self, batch: RankingBatch, question_ids: set[str]) -> None:
        end, timers = max(batch.clocks), self._state.timers
        if timers and timers[0][0] < end:
            question_ids |= {question_id for due_at, question_id in timers if due_at < end}
        if not question_ids:
            return
        at_entry = {ranked.seq: ranked for ranked in batch.ranked}
        with self._transaction(question_ids) as routing:
            for seq, now in enumerate(batch.clocks, batch.first):
                routing.fire(now, seq - 1)
                if ranked := at_entry.get(seq):
                    routing.admit(ranked, batch.model, now, seq)

    @contextmanager
    def _transaction(self, question_ids: set[str]) -> Iterator[RoutingTransaction]:
        """Decide in one transaction, and publish once it is committed."""
        context, community = self.context, self.community
        with context.database.write() as connection:
            self.lease.hold(connection)
            state = self._state = self._state.refreshed(connection)
            routing = RoutingTransaction(context, community, connection, state, question_ids)
            yield routing
            routing.save_routes()
            first, shadow = state.last_number + 1, state.modes.is_shadow
            records = self._writer.write(connection, routing.decisions, first, shadow)
        state.last_number += len(routing.decisions)
        self._count(routing.decisions, shadow)
        if records:
            self.publish(records)
        if self.lease.published_through == first - 1:  # or a backlog waits for the mode `live`
            self.lease.published_through = state.last_number

    def _publish_backlog(self) -> None:
        """Publish what an earlier holder recorded, and may or may not have published."""
        database = self.context.database
        while self.lease.published_through < self._state.last_number:
            with database.write() as connection:
                self.lease.hold(connection)
                self._state = self._state.refreshed(connection)
                through, rows = next(
                    ledger.pages(connection, self.community, self.lease.published_through)
                )
                rows = [row for row in rows if not row.record.shadow]
                if self._state.modes.effective != "live" and any(r.record.experts for r in rows):
                    return
                records = [self._rechecked(connection, row) for row in rows]
            if records and not self._state.modes.is_shadow:
                self.publish(records)
            self.lease.published_through = through

    def _rechecked(self, connection: Connection, row: LedgerRow) -> Outgoing:
        # Soon after a takeover it is likely a repeat, which only privacy may change. And on the
        # events' clock the journal may be far ahead of the decision.
        age = self.context.now() - row.record.created_at.timestamp()
        privacy_only = age < _TAKEOVER_SECONDS or self.context.settings.clock == "event"
        roster = people.roster(connection, self.community, [e.user_id for e in row.record.experts])
        checked = recheck(self.context, connection, row, roster, privacy_only)
        for invitation, cause in checked.withdrawn:
            invitations.mark_undelivered(connection, self.community, invitation, "withdrawn", cause)
        return Outgoing(row.record.question_id, msgspec.json.encode(checked.record))

    def _count(self, decisions: list[Decision], shadow: bool) -> None:
        statuses = Counter(decision.status for decision in decisions)
        for status, count in statuses.items():
            metrics.RECOMMENDATIONS.labels(status).inc(count)
        metrics.INVITATIONS.inc(
            0 if shadow else sum(len(decision.choices) for decision in decisions)
        )
        if old := statuses["too_old"]:
            log.info("%r: %d old question(s) learned from and not routed", self.community, old)
