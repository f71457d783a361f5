"""The embedded runtime's core: the three services in one thread, calling each other."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from askwho.services.core.batching import batched
from askwho.services.core.host import ServiceHost
from askwho.services.core.service import Context
from askwho.services.notifier.service import Notifier
from askwho.services.profiler.recorder import EventRecorder
from askwho.services.profiler.service import Profiler
from askwho.services.query.service import Models
from askwho.services.scorer.service import Scorer
from askwho.shared.contracts.batches import (
    EventBatch,
    Outgoing,
    RankingBatch,
    UpdateBatch,
)
from askwho.shared.contracts.events import Event
from askwho.shared.store import journal
from askwho.shared.store.leases import FencedError

log = logging.getLogger(__name__)

T = TypeVar("T")


class Pipeline:
    """Events in, recommendations out."""

    def __init__(
        self, context: Context, deliver: Callable[[list[Outgoing]], None] = lambda _: None
    ) -> None:
        self.context = context
        self.profiler = ServiceHost(Profiler, context, self._score)
        self.scorer = ServiceHost(Scorer, context, self._notify)
        self.notifier = ServiceHost(Notifier, context, deliver)
        self._recorder = EventRecorder(context, self.profiler)
        self.hosts = (self.profiler, self.scorer, self.notifier)

    def submit(self, events: Iterable[Event], history: bool = False) -> None:
        """Once this returns, the events are in the journal."""
        for batch in batched(events, self.context.now, history):
            _retrying_fenced(partial(self.profiler.handle, batch))

    def accept(self, batches: Iterable[EventBatch]) -> None:
        """Like `submit`, for a server: events on which the profiler fails are kept, not raised."""
        for batch in batches:
            _retrying_fenced(partial(self._recorder.record, batch))

    def tick(self) -> bool:
        """Do what is due. Returns whether more is due at once."""
        _retrying_fenced(self._recorder.resume_waiting)
        more = [host.tick() for host in self.hosts]
        return any(more)

    def settle(self, *hosts: ServiceHost[Any, Any]) -> None:
        """Do all that is due now, in these hosts or in all."""
        for host in hosts or self.hosts:
            host.sweep_next_tick()
            while host.tick():
                pass

    def models(self, community: str) -> Models:
        """A community's live models, with the whole journal applied."""
        return _retrying_fenced(lambda: self._models(community))

    def close(self) -> None:
        for host in self.hosts:
            host.release()

    def _models(self, community: str) -> Models:
        with self.profiler.loaded(community) as profiler, self.scorer.loaded(community) as scorer:
            assert isinstance(profiler, Profiler)
            assert isinstance(scorer, Scorer)
            head = profiler.position
            with self.context.database.read() as connection:
                if journal.head(connection, community).seq != head:
                    raise FencedError(f"another process has written to {community!r}")
            scorer.handle(UpdateBatch(community, profiler.topics.generation, head, []))
            while scorer.checkpointed.position < head:
                scorer.tick()
            return profiler.topics.model, scorer.checkpointed.model

    def _score(self, batch: UpdateBatch) -> None:
        # In a deployment the events are safe by now, and a failed scorer reads them again later.
        step = self.scorer.try_handle if self.context.durable else self.scorer.handle
        step(batch)

    def _notify(self, batch: RankingBatch) -> None:
        self.notifier.handle(batch)


def _retrying_fenced(work: Callable[[], T]) -> T:
    """An import may take a community's lease. There is no consumer group, so take it again."""
    while True:
        try:
            return work()
        except FencedError as error:
            log.info("%s; taking it back", error)
