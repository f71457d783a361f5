"""Plays history through the services on the events' clock, storing nothing."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby

from msgspec.structs import replace

from askwho.services.core.batching import batched
from askwho.services.core.host import ServiceHost
from askwho.services.core.service import Context
from askwho.services.jobs.scorer_process import ScorerProcess
from askwho.services.notifier.service import Notifier
from askwho.services.profiler.service import Profiler
from askwho.shared.contracts.batches import Outgoing, RankingBatch, UpdateBatch
from askwho.shared.contracts.events import Erase, Event
from askwho.shared.contracts.facts import Fact
from askwho.shared.settings import Duration, Settings
from askwho.shared.store.database import Database


@contextmanager
def scratch_context(settings: Settings) -> Iterator[Context]:
    """A deployment that leaves nothing behind and delivers to nobody."""
    with Database.scratch() as database:
        # A history is in order, so no edit has overtaken its question.
        played = replace(settings, clock="event", mode="live", edit_wait=Duration(0), broker="")
        yield Context(played, database, durable=False)


def replay(
    events: Iterable[Event],
    settings: Settings,
    deliver: Callable[[list[Outgoing]], None] = lambda _: None,
    observe: Callable[[RankingBatch], None] = lambda _: None,
) -> None:
    """Run events, in time order, through the very services that `serve` runs."""

    def notify(batch: RankingBatch) -> None:
        observe(batch)
        notifier.handle(batch)

    opening = partial(scratch_context, settings)
    with ScorerProcess(opening, notify) as scorer, opening() as context:
        profiler = ServiceHost(Profiler, context, scorer.score)
        notifier = ServiceHost(Notifier, context, deliver)
        # An erasure blanks the journal, so all that came before it must be decided first.
        for _, run in groupby(events, lambda event: isinstance(event, Erase)):
            for batch in batched(run, context.now):
                profiler.handle(batch)
            scorer.score(None)


def profile(
    events: Iterable[Event], settings: Settings | None = None
) -> Iterator[tuple[str, list[Fact]]]:
    """Run the profiler alone. Gives each community's facts in batches, as its scorer sees them."""
    ready: list[UpdateBatch] = []
    with scratch_context(settings or Settings()) as context:
        profiler = ServiceHost(Profiler, context, ready.append)
        for batch in batched(events, context.now):
            profiler.handle(batch)
            for done in ready:
                yield done.community, [fact for update in done.updates for fact in update.facts]
            ready.clear()
