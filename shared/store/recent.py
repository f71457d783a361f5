"""Bounded reads of a community's journal, which cost the same however long its history is."""

from collections.abc import Collection

from sqlalchemy import Connection, select, text

from askwho.shared.contracts.events import User
from askwho.shared.contracts.facts import Fact
from askwho.shared.state.roster import Roster
from askwho.shared.store import journal
from askwho.shared.store.database import in_parts
from askwho.shared.store.schema import journal as table

ENTRIES = 20_000
"""How far back from the journal's end "recent" can reach."""
USER_EVENTS = text("type = 'user'")
"""Spelled out, as only a literal lets the planner use the partial index."""

_c = table.c


def reach(connection: Connection, community: str) -> int:
    """The entry after which the recent ones begin."""
    return journal.head(connection, community).seq - ENTRIES


def facts(connection: Connection, community: str, after: int) -> list[tuple[int, Fact]]:
    """What followed from the posts and deletions after an entry, with each one's number."""
    rows = connection.execute(
        select(_c.seq, _c.facts)
        .where(_c.community == community, _c.seq > after, _c.facts.is_not(None))
        .where(_c.type.in_(("question", "answer", "delete", "erased")))
        .order_by(_c.seq)
    )
    return [(seq, fact) for seq, packed in rows.all() for fact in journal.decode_facts(packed)]


def user_entries(
    connection: Connection, community: str, user_ids: Collection[str]
) -> list[tuple[int, User]]:
    """Some people's `user` events in order, with their numbers."""
    # The index of `user` events is shorter than that of all that a few regulars have posted.
    described = select(_c.seq, _c.event).where(_c.community == community, USER_EVENTS)
    found = [
        (seq, event)
        for part in in_parts(list(user_ids))
        for seq, stored in connection.execute(described.where(_c.user_id.concat("").in_(part)))
        if isinstance(event := journal.decode_event(stored), User)
    ]
    return sorted(found, key=lambda entry: entry[0])


def roster(connection: Connection, community: str, user_ids: Collection[str]) -> Roster:
    """Some people's settings as they stand."""
    members = Roster()
    for _, event in user_entries(connection, community, user_ids):
        members.apply(event)
    return members
