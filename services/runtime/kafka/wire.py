"""Batches as Kafka messages: cut to fit on the way out, and joined again on the way in."""

import logging
from collections.abc import Iterable, Iterator

import msgspec

from askwho.shared.contracts.batches import BATCH_EVENTS, Batch

log = logging.getLogger(__name__)

_MESSAGE_BYTES = 900_000  # under the broker's default limit, and over any one event


def encode(batch: Batch) -> Iterator[tuple[str, bytes]]:
    """The messages of a batch, each with its key."""
    data = msgspec.msgpack.encode(batch)
    if len(data) <= _MESSAGE_BYTES or (parts := batch.parts()) == [batch]:
        yield batch.community, data
    else:
        for part in parts:
            yield from encode(part)


def decode(values: Iterable[bytes | None], kind: type[Batch]) -> list[Batch]:
    """The batches of some messages, with each community's neighbours joined into one."""
    by_community: dict[str, list[Batch]] = {}
    for value in values:
        try:
            batch = msgspec.msgpack.decode(value or b"", type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            log.error("skipped a message that askwho didn't write on its own topic: %s", error)
            continue
        own = by_community.setdefault(batch.community, [])
        fits = own and own[-1].size + batch.size <= BATCH_EVENTS
        if fits and (joined := own[-1].followed_by(batch)):
            own[-1] = joined
        else:
            own.append(batch)
    return [batch for own in by_community.values() for batch in own]
