"""Cuts a stream of events into the batches that the profiler takes."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from askwho.shared.contracts.batches import BATCH_EVENTS, Arrival, EventBatch
from askwho.shared.contracts.events import Event


def batched(
    events: Iterable[Event], now: Callable[[], float], history: bool = False
) -> Iterator[EventBatch]:
    """Events in batches of one community, each in its own order and with its receipt.

    All of one history has one time of receipt, by which its rows are known to belong together.
    """
    remaining, received_at = iter(events), None
    while run := list(islice(remaining, BATCH_EVENTS)):
        if received_at is None or not history:
            received_at = now()
        by_community: dict[str, list[Arrival]] = {}
        for event in run:
            arrival = Arrival(event, received_at, "" if event.created_at else uuid.uuid4().hex)
            by_community.setdefault(event.community, []).append(arrival)
        for community, own in by_community.items():
            yield EventBatch(community, own, history, time.time())
