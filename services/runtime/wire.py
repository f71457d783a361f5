"""Batches as Kafka messages: cut to fit on the way out, and joined again on the way in."""

import logging
from collections.abc import Iterable, Iterator
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from askwho.shared.batches import EventBatch, RankingBatch, UpdateBatch

log = logging.getLogger(__name__)

Batch = TypeVar("Batch", EventBatch, UpdateBatch, RankingBatch)

_MESSAGE_BYTES = 900_000  # under the broker's default limit


def encode(batch: Batch) -> Iterator[tuple[str, bytes]]:
    """The messages of a batch, each with its key."""
    data = msgspec.msgpack.encode(batch)
    if len(data) <= _MESSAGE_BYTES or (size(batch) <= 1 and not isinstance(batch, UpdateBatch)):
        yield batch.community, data
    else:
        for part in halves(batch):
            yield from encode(part)


def decode(values: Iterable[bytes | None], kind: type[Batch]) -> list[Batch]:
    """The batches of some messages, with each community's neighbours joined into one."""
    by_community: dict[str, list[Batch]] = {}
    for value in values:
        try:
            batch = msgspec.msgpack.decode(value or b"", type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            log.error(
                "skipped a message that askwho didn't write, on a topic of its own: %s", error
            )
            continue
        own = by_community.setdefault(batch.community, [])
        if own and (joined := _joined(own[-1], batch)):
            own[-1] = joined
        else:
            own.append(batch)
    return [batch for own in by_community.values() for batch in own]


def size(batch: Batch) -> int:
    """How many events a batch stands for."""
    if isinstance(batch, EventBatch):
        return len(batch.events)
    return len(batch.updates if isinstance(batch, UpdateBatch) else batch.clocks)


def halves(batch: Batch) -> list[Batch]:
    """Smaller batches that together do the same."""
    half = size(batch) // 2
    if isinstance(batch, EventBatch):
        return [replace(batch, events=part) for part in (batch.events[:half], batch.events[half:])]
    if isinstance(batch, UpdateBatch):
        return [replace(batch, updates=[])]  # the scorer reads them from the journal
    middle = batch.first + half
    early = [ranked for ranked in batch.ranked if ranked.seq < middle]
    return [
        replace(batch, clocks=batch.clocks[:half], ranked=early),
        replace(batch, first=middle, clocks=batch.clocks[half:], ranked=batch.ranked[len(early) :]),
    ]


def _joined(first: Batch, second: Batch) -> Batch | None:
    if size(first) + size(second) > 1000:
        return None
    if isinstance(first, EventBatch):
        alike = first.history == second.history
        return replace(first, events=first.events + second.events) if alike else None
    if isinstance(first, UpdateBatch):
        adjoin = second.updates and second.updates[0].seq == first.through + 1
        if not adjoin or first.generation != second.generation:
            return None
        return replace(first, through=second.through, updates=first.updates + second.updates)
    if second.first != first.first + size(first) or first.model != second.model:
        return None
    return replace(first, clocks=first.clocks + second.clocks, ranked=first.ranked + second.ranked)
