"""Learns a community's models again from its journal, in time order, beside the running services.

The result is a pair of snapshots of the next generation. The profiler finds them and changes
over, and its next batch tells the scorer to.
"""

import dataclasses
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from msgspec.structs import replace

from askwho.services.core.batching import batched
from askwho.services.core.service import Context
from askwho.services.profiler.service import Profiler
from askwho.services.scorer.service import advance, open_ranker
from askwho.shared.contracts.events import Event, seconds
from askwho.shared.errors import AskwhoError
from askwho.shared.store import communities, journal, leases, snapshots
from askwho.shared.store.database import Database, in_parts


def rebuild(
    context: Context,
    community: str,
    track: Callable[[Iterator[Event], int], Iterator[Event]] = lambda events, _: events,
) -> int:
    """Returns how many entries it learned from. `track` may wrap them in a progress bar."""
    with context.database.read() as connection:
        communities.require(connection, community)
        generation = communities.get(connection, community).generation + 1
        # No snapshot may pass the scorer's mark, or the rankings in between would never go out.
        through = leases.published_through(connection, community, "scorer")
        order = journal.in_time_order(connection, community, through)
    if not order:
        return 0
    with Database.scratch() as database:
        scratch = dataclasses.replace(context, database=database, durable=False)
        ranker = open_ranker(scratch, community, 0)
        profiler = Profiler(scratch, community, lambda batch: advance(ranker, batch.updates))
        for batch in batched(track(_events(context, community, order), len(order)), context.now):
            profiler.handle(batch)
        made = {"profiler": profiler.checkpointed.snapshot(), "scorer": ranker.snapshot()}
    with context.database.write() as connection:
        leases.exclude(connection, community, "profiler")
        current = communities.get(connection, community).generation
        if current >= generation or snapshots.reach(connection, community, "profiler", generation):
            raise AskwhoError(f"another rebuild of {community!r} has just finished")
        for service, snapshot in made.items():
            snapshot = snapshot._replace(generation=generation, through=through)
            for part in snapshots.parts(community, service, snapshot):
                snapshots.put(connection, part)
    return len(order)


def _events(context: Context, community: str, order: list[int]) -> Iterator[Event]:
    for numbers in in_parts(order, 1000):
        with context.database.read() as connection:
            entries = journal.entries(connection, community, numbers)
        for _, at, event in entries:
            from_the_future = seconds(event.created_at) > at
            yield (
                replace(event, created_at=datetime.fromtimestamp(at, UTC))
                if from_the_future
                else event
            )
