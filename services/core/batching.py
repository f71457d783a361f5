"""Cuts a stream of events into the batches that the profiler takes."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from askwho.shared.contracts.batches import BATCH_EVENTS, EventBatch
from askwho.shared.contracts.events import Event, stamped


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
