"""The embedded runtime's core: the three services in one thread, calling each other."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from askwho.services.adviser import Models
from askwho.services.notifier.service import Notifier
from askwho.services.profiler.service import Profiler
from askwho.services.runtime.station import Station
from askwho.services.scorer.service import Scorer
from askwho.services.service import Context
from askwho.shared.batches import BATCH_EVENTS, EventBatch, Outgoing, RankingBatch, UpdateBatch
from askwho.shared.events import Event, stamped
from askwho.shared.store import journal
from askwho.shared.store.leases import FencedError

log = logging.getLogger(__name__)

T = TypeVar("T")


def batched(
    events: Iterable[Event], now: Callable[[], float], history: bool = False
) -> Iterator[EventBatch]:
    """Events in batches of one community, each in its own order and with a time."""
    remaining = iter(events)
    while run := list(islice(remaining, BATCH_EVENTS)):
        received_at, stamp = time.time(), now()
        by_community: dict[str, list[Event]] = {}
        for event in run:
            by_community.setdefault(event.community, []).append(stamped(event, stamp))
        for community, own in by_community.items():
            yield EventBatch(community, own, history, received_at)


class Pipeline:
    """Events in, recommendations out."""

    def __init__(
        self, context: Context, deliver: Callable[[list[Outgoing]], None] = lambda _: None
    ) -> None:
        self.context = context
        self.profiler = Station(Profiler, context, self._score)
        self.scorer = Station(Scorer, context, self._notify)
        self.notifier = Station(Notifier, context, deliver)
        self._stations = (self.profiler, self.scorer, self.notifier)

    def submit(self, events: Iterable[Event], history: bool = False) -> None:
        """Once this returns, the events are in the journal."""
        for batch in batched(events, self.context.now, history):
            _retaking(partial(self.profiler.handle, batch))

    def tick(self) -> bool:
        """Do what is due. Returns whether more is due at once."""
        more = [station.tick() for station in self._stations]
        return any(more)

    def settle(self, *stations: Station[Any, Any]) -> None:
        """Do all that is due now, in these stations or in all."""
        for station in stations or self._stations:
            station.hasten()
            while station.tick():
                pass

    def models(self, community: str) -> Models:
        """A community's live models, with the whole journal applied."""
        return _retaking(lambda: self._models(community))

    def close(self) -> None:
        for station in self._stations:
            station.release()

    def _models(self, community: str) -> Models:
        with self.profiler.serving(community) as profiler, self.scorer.serving(community) as scorer:
            assert isinstance(profiler, Profiler)
            assert isinstance(scorer, Scorer)
            replica = profiler.replica
            with self.context.database.read() as connection:
                if journal.head(connection, community).seq != replica.position:
                    raise FencedError(f"another process has written to {community!r}")
            scorer.handle(UpdateBatch(community, replica.generation, replica.position, []))
            while scorer.replica.position < replica.position:
                scorer.tick()
            return replica.model, scorer.replica.model

    def _score(self, batch: UpdateBatch) -> None:
        # In a deployment the events are safe by now, and a failed scorer reads them again later.
        step = self.scorer.offer if self.context.durable else self.scorer.handle
        step(batch)

    def _notify(self, batch: RankingBatch) -> None:
        self.notifier.handle(batch)


def _retaking(work: Callable[[], T]) -> T:
    """An import may take a community over. With no group to ask, the way on is to take it back."""
    while True:
        try:
            return work()
        except FencedError as error:
            log.info("%s; taking it back", error)
