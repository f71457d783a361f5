"""Validates raw Kafka messages, and sorts them into each community's batches and dead letters."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple

from askwho.shared import metrics
from askwho.shared.contracts.batches import EventBatch
from askwho.shared.contracts.dead_letters import DeadLetter
from askwho.shared.contracts.events import MAX_EVENT_BYTES, Event, decode_event, stamped
from askwho.shared.errors import InvalidEventError

log = logging.getLogger(__name__)


class Message(NamedTuple):
    """What a producer sent."""

    value: bytes | None
    origin: str
    received_at: float
    default_type: str | None = None
    history: bool = False


def admit(
    messages: Iterable[Message], default_community: str
) -> tuple[list[EventBatch], list[DeadLetter]]:
    """Sort messages into batches, keeping each community's order, and dead letters."""
    valid: dict[str, list[tuple[Message, Event]]] = {}
    letters = []
    for message in messages:
        try:
            if message.value is None:
                raise InvalidEventError("the message has no value")
            event = decode_event(message.value, message.default_type, default_community)
        except InvalidEventError as error:
            letters.append(refuse(message, str(error)))
        else:
            entry = (message, stamped(event, message.received_at))
            valid.setdefault(event.community, []).append(entry)
    batches = []
    for community, entries in valid.items():
        for history, group in groupby(entries, lambda entry: entry[0].history):
            run = list(group)
            events = [event for _, event in run]
            batches.append(EventBatch(community, events, history, run[0][0].received_at))
    return batches, letters


def refuse(message: Message, cause: str) -> DeadLetter:
    """Count and log a refusal. The letter is cut to the size of an event, so that it fits Kafka."""
    metrics.DEAD_LETTERS.inc()
    log.warning("dead letter from %s: %r", message.origin, cause)
    payload = (message.value or b"")[:MAX_EVENT_BYTES]
    return DeadLetter(
        message.origin, cause, payload, datetime.fromtimestamp(message.received_at, UTC)
    )
