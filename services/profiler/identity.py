"""What an event has in common with its repeats. The journal's keys are hashes of this."""

import msgspec

from askwho.shared.contracts.batches import Arrival
from askwho.shared.contracts.events import (
    Answer,
    Comment,
    Decline,
    Question,
    encode_event,
    seconds,
    type_of,
)


def identity(arrival: Arrival, history: bool) -> tuple[str | bytes, ...]:
    """If this changes, repeats of events that are already stored are no longer recognised."""
    event = arrival.event
    # Someone may opt out, in and out again in the very same words.
    receipt = () if event.created_at else (arrival.origin,)
    match event:
        case Question():
            version = "question", event.question_id, repr(seconds(event.updated_at))
            if not event.audience:
                return version
            # A restriction counts even where it names no later version.
            restriction = (*version, msgspec.json.encode(event.audience))
            if event.updated_at:
                return restriction
            return *restriction, repr(seconds(event.created_at)), *(() if history else receipt)
        case Answer():
            return "answer", event.answer_id, repr(seconds(event.updated_at))
        case Comment():
            return "comment", event.comment_id
        case Decline():
            return "decline", event.question_id, event.user_id
    return type_of(event), encode_event(event), *receipt
