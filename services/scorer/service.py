"""The scorer of one community."""

from collections.abc import Callable

from askwho.models.rankers.interface import Ranker
from askwho.models.rankers.registry import make_ranker
from askwho.services.core.checkpoints import CheckpointedModel
from askwho.services.core.service import Context, Service
from askwho.services.scorer.training_metrics import report_training
from askwho.shared import metrics
from askwho.shared.contracts.batches import Ranked, RankingBatch, Update, UpdateBatch
from askwho.shared.contracts.facts import Asked
from askwho.shared.contracts.rankings import Ranking
from askwho.shared.store import communities, journal


def open_ranker(context: Context, community: str, generation: int) -> CheckpointedModel[Ranker]:
    settings = context.settings
    return CheckpointedModel(
        context,
        community,
        Scorer.name,
        generation,
        lambda: make_ranker(settings.model, settings.seed, settings.device),
    )


def advance(checkpointed: CheckpointedModel[Ranker], updates: list[Update]) -> list[Ranking]:
    """Feed a ranker the entries that come next."""
    return checkpointed.feed([fact for update in updates for fact in update.facts], updates[-1].seq)


class Scorer(Service[UpdateBatch, RankingBatch]):
    """Ranks each question as of its place in the journal.

    The journal has all that a batch has. So a long gap needn't hold other communities up:
    `handle` makes a start on it, and `tick` goes on.
    """

    name = "scorer"

    def __init__(
        self, context: Context, community: str, publish: Callable[[RankingBatch], object]
    ) -> None:
        super().__init__(context, community, publish)
        with context.database.read() as connection:
            generation = communities.get(connection, community).generation
        self.checkpointed = open_ranker(context, community, generation)
        self._marked = self.lease.published_through
        self._target = 0
        self._seen_head = 0

    @classmethod
    def pending_communities(cls, context: Context) -> list[str]:
        with context.database.read() as connection:
            return journal.ahead_of(connection, cls.name)

    def handle(self, batch: UpdateBatch) -> None:
        if self.context.durable:
            with self.context.database.read() as connection:
                if batch.through > journal.head(connection, self.community).seq:
                    return  # Kafka has kept it from before the database was restored
        self._follow(batch.generation)
        self._target = max(self._target, batch.through)
        if batch.through <= self.checkpointed.position:
            return
        updates = [update for update in batch.updates if update.seq > self.checkpointed.position]
        adjoins = updates and updates[0].seq == self.checkpointed.position + 1
        if not adjoins or batch.generation != self.checkpointed.generation:
            updates = self.checkpointed.unread(self._target)
        self._score(updates, batch.received_at)

    def resume_pending(self) -> None:
        """Read what no batch has announced for a while, as after a profiler's crash."""
        with self.context.database.read() as connection:
            generation = communities.get(connection, self.community).generation
            head = journal.head(connection, self.community).seq
        self._follow(generation)
        self._target = max(self._target, self._seen_head or head)
        self._seen_head = head

    def tick(self) -> bool:
        if self.checkpointed.position < self._target:
            self._score(self.checkpointed.unread(self._target))
        else:
            self.checkpointed.save_if_due(self.lease)
        self.checkpointed.purge_if_due()
        report_training(self.context.settings.model, self.checkpointed.model)
        self._mark()
        return self.checkpointed.position < self._target

    def close(self) -> None:
        self.checkpointed.save(self.lease)
        self._mark()

    def _follow(self, generation: int) -> None:
        if generation > self.checkpointed.generation:
            self._target = max(self._target, self.checkpointed.position)
            self.checkpointed = open_ranker(self.context, self.community, generation)

    def _score(self, updates: list[Update], received_at: float = 0) -> None:
        rankings = iter(advance(self.checkpointed, updates))
        published = self.lease.published_through
        asked = [(u, f) for u in updates for f in u.facts if type(f) is Asked]
        ranked = [
            Ranked(update.seq, fact.edit, ranking)
            for (update, fact), ranking in zip(asked, rankings, strict=True)
            if update.seq > published and not update.history
        ]
        clocks = [update.clock for update in updates if update.seq > published]
        settings = self.context.settings
        if ranked or (clocks and settings.clock == "event"):
            first = updates[-1].seq - len(clocks) + 1
            self.publish(
                RankingBatch(self.community, settings.model, first, clocks, ranked, received_at)
            )
            metrics.RANKINGS.inc(len(ranked))
        self.lease.published_through = max(published, updates[-1].seq)
        if self.checkpointed.position >= self._target:
            self.checkpointed.save_if_due(self.lease)

    def _mark(self) -> None:
        if self._marked != self.lease.published_through:
            with self.context.database.write() as connection:
                self.lease.hold(connection)
            self._marked = self.lease.published_through
