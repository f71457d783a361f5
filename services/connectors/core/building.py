"""Builds and validates events from a connector's fields."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from askwho.shared.contracts.events import (
    MAX_EVENT_BYTES,
    NOBODY,
    TYPES,
    Event,
    decode_event,
    encode_event,
    parse_event,
)

# Where a source gives only the final state, it counts as known this long after the post.
ACCEPT_DELAY = timedelta(days=2)
SCORE_DELAY = timedelta(days=7)

# Even at JSON's worst, six bytes a character, a body of this length fits in an event.
_SAFE_BODY_LENGTH = MAX_EVENT_BYTES // 16
_MAX_TEXT_LENGTH = MAX_EVENT_BYTES // 8

_LONG_AGO, _STARTED = datetime.fromtimestamp(0, UTC), datetime.now(UTC)

_ADDRESS = re.compile(
    r"(?<![\w.%+-])[\w.%+-]{1,64}@(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}\b", re.ASCII | re.IGNORECASE
)


def build(kind: str, community: str, at: datetime | None, **fields: Any) -> Event:
    """One valid event. Raises `InvalidEventError`, naming the cause."""
    fields["community"], fields["created_at"] = community, at
    is_short = len(fields.get("body") or "") <= _SAFE_BODY_LENGTH
    if is_short and at and _LONG_AGO < at < _STARTED and "updated_at" not in fields:
        # All of a dump comes this way: only the types are left to check, in a third of the time.
        try:
            return msgspec.convert(fields, TYPES[kind])
        except (msgspec.ValidationError, UnicodeError):
            pass
    event = parse_event(fields, kind)
    return event if is_short else decode_event(encode_event(event))


def withdrawal(community: str, question_id: str, at: datetime | None, version: datetime) -> Event:
    """An edit that removes a question's text and audience. Unlike a delete, it can be undone by a
    later edit."""
    blank = {"title": "", "body": "", "tags": (), "audience": NOBODY}
    return build("question", community, at, question_id=question_id, updated_at=version, **blank)


def version_after(at: datetime, *known: datetime | None) -> datetime:
    """`at`, or else the first version that is later than all those known."""
    return max([at, *(version + timedelta(milliseconds=1) for version in known if version)])


def is_wider(audience: tuple[str, ...], allowed: tuple[str, ...]) -> bool:
    """Whether `audience` holds anyone who isn't in `allowed`. An empty one is everyone."""
    return bool(allowed) and (not audience or not set(audience) <= {*allowed, *NOBODY})


def known_by(posted_at: datetime, delay: timedelta, latest: datetime | None = None) -> datetime:
    """When an undated reaction to a post counts as known: never later than it was read."""
    return max(posted_at, min(posted_at + delay, latest or datetime.now(UTC)))


def cleaned(text: str | None) -> str | None:
    """A forum's text without e-mail addresses, and short enough for an event.

    >>> cleaned("Ask me@example.org about web3@1.2.3")
    'Ask [e-mail] about web3@1.2.3'
    """
    if text and "@" in text:
        text = _ADDRESS.sub("[e-mail]", text)
    return text and text[:_MAX_TEXT_LENGTH]
