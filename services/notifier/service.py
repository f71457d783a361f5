"""The notifier of one community."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from heapq import nsmallest

from askwho.services.notifier.minutes import Minutes
from askwho.services.notifier.outlook import Outlook
from askwho.services.notifier.sitting import Decision, Sitting
from askwho.services.service import Context, Service
from askwho.shared import metrics
from askwho.shared.batches import Outgoing, RankingBatch
from askwho.shared.store import journal, ledger, parked

log = logging.getLogger(__name__)

_WAVES_A_TICK = 500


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
            self._outlook = Outlook(context, community, connection)
        self._marked = self.lease.published_through
        self._deliver_backlog()

    @classmethod
    def waiting(cls, context: Context) -> list[str]:
        with context.database.read() as connection:
            found = ledger.with_records_undelivered(connection) | parked.communities(connection)
            if context.settings.clock == "wall":
                found |= ledger.with_waves_due(connection, context.now())
        return sorted(found)

    def handle(self, batch: RankingBatch) -> None:
        question_ids = {ranked.ranking.question_id for ranked in batch.ranked}
        if self.context.settings.clock == "event":
            self._play(batch, question_ids)
        elif question_ids:
            with self._sitting(question_ids) as sitting:
                now = self.context.now()
                for ranked in batch.ranked:
                    sitting.admit(ranked, batch.model, now, journal.END)
        if batch.received_at:
            waited = time.time() - batch.received_at
            for _ in batch.ranked:
                metrics.LATENCY_SECONDS.observe(max(waited, 0))

    def attend(self) -> None:
        with self.context.database.write() as connection:
            self.lease.hold(connection)  # what waits may be the work of a later holder
            batches = parked.batches(connection, self.community)
        for batch in batches:
            self.handle(batch)
            with self.context.database.write() as connection:
                parked.remove(connection, batch)

    def tick(self) -> bool:
        now, timers = self.context.now(), self._outlook.timers
        due = self.context.settings.clock == "wall" and bool(timers) and timers[0][0] < now
        if due:
            soonest = {id_ for due_at, id_ in nsmallest(_WAVES_A_TICK, timers) if due_at < now}
            with self._sitting(soonest) as sitting:
                sitting.fire(now, journal.END, now)
        self.close()
        return due

    def close(self) -> None:
        if self._marked != self.lease.published_through:
            with self.context.database.write() as connection:
                self.lease.hold(connection)
            self._marked = self.lease.published_through

    def _play(self, batch: RankingBatch, question_ids: set[str]) -> None:
        end, timers = max(batch.clocks), self._outlook.timers
        if timers and timers[0][0] < end:
            question_ids |= {question_id for due_at, question_id in timers if due_at < end}
        if not question_ids:
            return
        at_entry = {ranked.seq: ranked for ranked in batch.ranked}
        with self._sitting(question_ids) as sitting:
            for seq, now in enumerate(batch.clocks, batch.first):
                sitting.fire(now, seq - 1)
                if ranked := at_entry.get(seq):
                    sitting.admit(ranked, batch.model, now, seq)

    @contextmanager
    def _sitting(self, question_ids: set[str]) -> Iterator[Sitting]:
        """Decide in one transaction, and publish once it is committed."""
        context, community = self.context, self.community
        with context.database.write() as connection:
            self.lease.hold(connection)
            outlook = self._outlook = self._outlook.refreshed(connection)
            sitting = Sitting(context, community, connection, outlook, question_ids)
            yield sitting
            sitting.save_routes()
            minutes = Minutes(connection, community, sitting.decisions, sitting.mode == "shadow")
            records = minutes.write(outlook.last_number + 1)
            if context.durable:
                minutes.queue(outlook.last_number + 1, context.settings, time.time())
        outlook.last_number += len(sitting.decisions)
        self._count(sitting.decisions)
        if records:
            self.publish(records)
        self.lease.published_through = outlook.last_number

    def _deliver_backlog(self) -> None:
        while self.lease.published_through < self._outlook.last_number:
            with self.context.database.read() as connection:
                mark = self.lease.published_through
                through, records = ledger.records_after(connection, self.community, mark)
            if records:
                self.publish(records)
            self.lease.published_through = through

    def _count(self, decisions: list[Decision]) -> None:
        statuses = Counter(decision.status for decision in decisions)
        for status, count in statuses.items():
            metrics.RECOMMENDATIONS.labels(status).inc(count)
        metrics.INVITATIONS.inc(sum(len(decision.choices) for decision in decisions))
        if old := statuses["too_old"]:
            log.info("%r: %d old question(s) learned from and not routed", self.community, old)
