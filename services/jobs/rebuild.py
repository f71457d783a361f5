"""Learns a community's models again from its journal, in time order, beside the running services.

The result is a pair of snapshots of the next generation. The profiler finds them and changes
over, and its next batch tells the scorer to.
"""

import dataclasses
from collections.abc import Callable, Iterator
from itertools import groupby, islice

from msgspec.structs import replace

from askwho.services.core.service import Context
from askwho.services.profiler.service import Profiler
from askwho.services.scorer.service import advance, open_ranker
from askwho.shared.contracts.batches import BATCH_EVENTS, Arrival, EventBatch
from askwho.shared.contracts.events import seconds
from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Duration
from askwho.shared.store import communities, journal, leases, snapshots
from askwho.shared.store.database import Database, in_parts
from askwho.shared.store.journal import Entry


def rebuild(
    context: Context,
    community: str,
    track: Callable[[Iterator[Entry], int], Iterator[Entry]] = lambda entries, _: entries,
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
        settings = replace(context.settings, edit_wait=Duration(0))
        scratch = dataclasses.replace(context, settings=settings, database=database, durable=False)
        ranker = open_ranker(scratch, community, 0)
        profiler = Profiler(scratch, community, lambda batch: advance(ranker, batch.updates))
        entries = track(_entries(context, community, order), len(order))
        for history, run in groupby(entries, lambda entry: entry.receipt.history):
            while arrivals := list(map(_arrival, islice(run, BATCH_EVENTS))):
                profiler.handle(EventBatch(community, arrivals, history))
        if profiler.topics.checkpointed is None:
            raise AskwhoError(
                f"the topics of {community!r} can't be learned; the log has the cause"
            )
        made = {"profiler": profiler.topics.checkpointed.snapshot(), "scorer": ranker.snapshot()}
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


def _entries(context: Context, community: str, order: list[int]) -> Iterator[Entry]:
    for numbers in in_parts(order, BATCH_EVENTS):
        with context.database.read() as connection:
            entries = journal.entries(connection, community, numbers)
        yield from entries


def _arrival(entry: Entry) -> Arrival:
    # An event dated after its entry was received then. Schema version 1 kept no other receipt.
    received_at = entry.at if seconds(entry.event.created_at) > entry.at else entry.receipt.at
    return Arrival(entry.event, received_at, str(entry.seq))
