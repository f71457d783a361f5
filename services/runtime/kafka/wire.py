"""Batches as Kafka messages: cut to fit on the way out, and joined again on the way in."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from askwho.shared.contracts.batches import BATCH_EVENTS, Batch, EventBatch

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
            batch = _decoded(value or b"", kind)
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


def _decoded(value: bytes, kind: type[Batch]) -> Batch:
    try:
        return msgspec.msgpack.decode(value, type=kind)
    except msgspec.ValidationError:
        if kind is not EventBatch:
            raise
    # Accepted events may still lie on the topic as release 0.1.0 wrote them, without receipts.
    fields = msgspec.msgpack.decode(value, type=dict[str, Any])
    events = msgspec.convert(fields.get("events"), list[Any])
    fields["arrivals"] = [(event, fields.get("received_at")) for event in events]
    return msgspec.convert(fields, kind)
