"""Reads of the journal by person: their settings, their name and their posts."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, select, text

from askwho.shared.contracts.events import User
from askwho.shared.state.roster import Roster
from askwho.shared.store.database import in_parts
from askwho.shared.store.schema import journal

_c = journal.c
_decode_user = msgspec.json.Decoder(User).decode
# Spelled out, as only a literal lets the planner use the partial index.
_USER_EVENTS = select(_c.seq, _c.event).where(
    _c.community == bindparam("community"), text("type = 'user'")
)
_AFTER = _USER_EVENTS.where(_c.seq > bindparam("after")).order_by(_c.seq)


class Activity(NamedTuple):
    """One entry that names a person."""

    type: str
    at: float
    question_id: str | None


def user_entries(connection: Connection, community: str, after: int = 0) -> list[tuple[int, User]]:
    """The `user` events after an entry, with their numbers."""
    rows = connection.execute(_AFTER, {"community": community, "after": after})
    return [(seq, _decode_user(event)) for seq, event in rows]


def user_entries_of(
    connection: Connection, community: str, user_ids: Collection[str]
) -> list[tuple[int, User]]:
    """Some people's `user` events in order, with their numbers."""
    # The index of `user` events is shorter than that of all that a few regulars have posted.
    found = [
        (seq, _decode_user(event))
        for part in in_parts(list(user_ids))
        for seq, event in connection.execute(
            _USER_EVENTS.where(_c.user_id.concat("").in_(part)), {"community": community}
        )
    ]
    return sorted(found, key=lambda entry: entry[0])


def roster(
    connection: Connection, community: str, user_ids: Collection[str] | None = None
) -> Roster:
    """The current settings of some people, or of everyone."""
    members = Roster()
    for _, event in (
        user_entries(connection, community)
        if user_ids is None
        else user_entries_of(connection, community, user_ids)
    ):
        members.apply(event)
    return members


def roster_at(connection: Connection, community: str, user_id: str, at: float) -> Roster:
    """One person's settings as they stood at a time."""
    members = Roster()
    own = select(_c.event).filter_by(community=community, user_id=user_id, type="user")
    for event in connection.scalars(own.where(_c.at <= at).order_by(_c.seq)):
        members.apply(_decode_user(event))
    return members


def activity(connection: Connection, community: str, user_id: str, limit: int) -> list[Activity]:
    own = select(_c.type, _c.at, _c.question_id).filter_by(community=community, user_id=user_id)
    return [Activity(*row) for row in connection.execute(own.limit(limit))]


def described_with(connection: Connection, community: str, part: str) -> set[str]:
    """The people with this text, in any letter case, somewhere in one of their `user` events."""
    # The databases fold letter case differently, and decoding every event would take too long.
    spelling = msgspec.json.encode(part.casefold()).decode()[1:-1]
    described = _USER_EVENTS.with_only_columns(_c.user_id, _c.event)
    return {
        user_id
        for user_id, event in connection.execute(described, {"community": community}).all()
        if spelling in event.decode().casefold()
    }
