"""Reads of the journal by person: their settings, their name and their posts."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, select, text

from askwho.shared.contracts.events import User
from askwho.shared.state.roster import Roster
from askwho.shared.store import schema
from askwho.shared.store.database import in_parts
from askwho.shared.store.journal import ENTRY_COLUMNS, Entry, read_entries

_c = schema.journal.c
# Spelled out, as only a literal lets the planner use the partial index.
_USER_EVENTS = ENTRY_COLUMNS.where(text("type = 'user'"))
_AFTER = _USER_EVENTS.where(_c.seq > bindparam("after"))


class Activity(NamedTuple):
    """One entry that names a person."""

    type: str
    at: float
    question_id: str | None


def user_entries(connection: Connection, community: str, after: int = 0) -> list[Entry]:
    """The `user` events after an entry, in order."""
    rows = connection.execute(_AFTER, {"community": community, "after": after})
    return read_entries(connection, community, rows.all())


def user_entries_of(
    connection: Connection, community: str, user_ids: Collection[str]
) -> list[Entry]:
    """Some people's `user` events, in order."""
    # The index of `user` events is shorter than that of all that a few regulars have posted.
    rows = [
        row
        for part in in_parts(list(user_ids))
        for row in connection.execute(
            _USER_EVENTS.where(_c.user_id.concat("").in_(part)), {"community": community}
        )
    ]
    return read_entries(connection, community, rows)


def fold(entries: Iterable[Entry], into: Roster | None = None) -> Roster:
    members = into or Roster()
    for entry in entries:
        if isinstance(entry.event, User):
            members.apply(entry.event, entry.receipt)
    return members


def roster(
    connection: Connection, community: str, user_ids: Collection[str] | None = None
) -> Roster:
    """The current settings of some people, or of everyone."""
    if user_ids is None:
        return fold(user_entries(connection, community))
    return fold(user_entries_of(connection, community, user_ids))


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
        if isinstance(event, bytes) and spelling in event.decode(errors="replace").casefold()
    }
