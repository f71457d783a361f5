"""Plays history through the services on the events' clock, storing nothing."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from askwho.services.profiler.service import Profiler
from askwho.services.runtime.pipeline import Pipeline, batched
from askwho.services.runtime.station import Station
from askwho.services.service import Context
from askwho.shared.batches import Outgoing, RankingBatch, UpdateBatch
from askwho.shared.events import Event
from askwho.shared.facts import Fact
from askwho.shared.settings import Settings
from askwho.shared.store.database import Database


@contextmanager
def scratch_context(settings: Settings) -> Iterator[Context]:
    """A deployment that leaves nothing behind and delivers to nobody."""
    with Database.scratch() as database:
        yield Context(replace(settings, clock="event", mode="live"), database, durable=False)


def replay(
    events: Iterable[Event],
    settings: Settings,
    deliver: Callable[[list[Outgoing]], None] = lambda _: None,
    observe: Callable[[RankingBatch], None] = lambda _: None,
) -> None:
    """Run events, in time order, through the very services that `serve` runs."""
    with scratch_context(settings) as context:
        Pipeline(context, deliver, observe).submit(events)


def profile(
    events: Iterable[Event], settings: Settings | None = None
) -> Iterator[tuple[str, list[Fact]]]:
    """Run the profiler alone. Gives each community's facts in batches, as its scorer sees them."""
    ready: list[UpdateBatch] = []
    with scratch_context(settings or Settings()) as context:
        profiler = Station(Profiler, context, ready.append)
        for batch in batched(events, context.now):
            profiler.handle(batch)
            for done in ready:
                yield done.community, [fact for update in done.updates for fact in update.facts]
            ready.clear()
