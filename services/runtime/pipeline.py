"""The embedded runtime's core: the three services in one thread, calling each other."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from askwho.services.notifier.service import Notifier
from askwho.services.profiler.service import Profiler
from askwho.services.runtime.station import Station
from askwho.services.scorer.service import Scorer
from askwho.services.service import Context
from askwho.shared.batches import EventBatch, Outgoing, RankingBatch, UpdateBatch
from askwho.shared.events import Event, stamped

BATCH_EVENTS = 1000


def batched(
    events: Iterable[Event], now: Callable[[], float], history: bool = False
) -> Iterator[EventBatch]:
    """Events in batches of one community, each in its own order and with a time."""
    remaining = iter(events)
    while run := list(islice(remaining, BATCH_EVENTS)):
        received_at = now()
        by_community: dict[str, list[Event]] = {}
        for event in run:
            by_community.setdefault(event.community, []).append(stamped(event, received_at))
        for community, own in by_community.items():
            yield EventBatch(community, own, history, received_at)


class Pipeline:
    """Events in, recommendations out."""

    def __init__(
        self,
        context: Context,
        deliver: Callable[[list[Outgoing]], None] = lambda _: None,
        observe: Callable[[RankingBatch], None] = lambda _: None,
    ) -> None:
        self.context = context
        self._observe = observe
        self.profiler = Station(Profiler, context, self._score)
        self.scorer = Station(Scorer, context, self._notify)
        self.notifier = Station(Notifier, context, deliver)

    def submit(self, events: Iterable[Event], history: bool = False) -> None:
        """Once this returns, the events are in the journal."""
        for batch in batched(events, self.context.now, history):
            self.profiler.handle(batch.community, batch, len(batch.events))

    def tick(self) -> bool:
        """Do what is due. Returns whether more is due at once."""
        return any([station.tick() for station in (self.profiler, self.scorer, self.notifier)])  # noqa: C419

    def close(self) -> None:
        for station in (self.profiler, self.scorer, self.notifier):
            station.release()

    def _score(self, batch: UpdateBatch) -> None:
        if not self.context.durable:
            self.scorer.handle(batch.community, batch, len(batch.updates))
        elif not self.scorer.is_resting(batch.community):
            # The events are safe by now, and the scorer reads them again when it recovers.
            with self.scorer.contained(batch.community):
                self.scorer.handle(batch.community, batch, len(batch.updates))

    def _notify(self, batch: RankingBatch) -> None:
        self._observe(batch)
        self.notifier.handle(batch.community, batch, len(batch.clocks))
