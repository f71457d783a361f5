"""Validates raw Kafka messages, and sorts them into each community's batches and dead letters."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple

from askwho.shared import metrics
from askwho.shared.contracts.batches import Arrival, EventBatch
from askwho.shared.contracts.dead_letters import DeadLetter
from askwho.shared.contracts.events import MAX_EVENT_BYTES, decode_event
from askwho.shared.errors import InvalidEventError
from askwho.shared.store.dead_letters import Mentions, Refusal

log = logging.getLogger(__name__)


class Message(NamedTuple):
    """What a producer sent."""

    value: bytes | None
    origin: str
    received_at: float
    default_type: str | None = None
    history: bool = False
    timestamp: float = 0
    """The record's own, which tells it from one at the same offset of a topic made anew."""


def admit(
    messages: Iterable[Message], default_community: str
) -> tuple[list[EventBatch], list[Refusal]]:
    """Sort messages into batches, keeping each community's order, and dead letters."""
    valid: dict[str, list[tuple[bool, Arrival]]] = {}
    refusals = []
    for message in messages:
        try:
            if message.value is None:
                raise InvalidEventError("the message has no value")
            event = decode_event(message.value, message.default_type, default_community)
        except InvalidEventError as error:
            refusals.append(refuse(message, str(error)))
        else:
            origin = "" if event.created_at else f"{message.origin}@{message.timestamp}"
            arrival = Arrival(event, message.received_at, origin)
            valid.setdefault(event.community, []).append((message.history, arrival))
    batches = []
    for community, entries in valid.items():
        for history, group in groupby(entries, lambda entry: entry[0]):
            arrivals = [arrival for _, arrival in group]
            batches.append(EventBatch(community, arrivals, history, arrivals[0].received_at))
    return batches, refusals


def refuse(message: Message, cause: str) -> Refusal:
    """Count and log a refusal. The letter is cut to the size of an event, so that it fits Kafka."""
    metrics.DEAD_LETTERS.inc()
    log.warning("dead letter from %s: %r", message.origin, cause)
    value, at = message.value or b"", datetime.fromtimestamp(message.received_at, UTC)
    letter = DeadLetter(message.origin, cause, value[:MAX_EVENT_BYTES], at)
    return Refusal(letter, Mentions.find(value), message.history)
