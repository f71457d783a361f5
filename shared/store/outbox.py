"""The transactional outbox: deliveries outside Kafka that are still to be made."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from askwho.shared.store.database import insert
from askwho.shared.store.schema import outbox

_c = outbox.c


class OutboxEntry(NamedTuple):
    """One message of the recommendation `number`. An empty `recipient` means all its experts."""

    community: str
    number: int
    channel: str
    recipient: str
    attempts: int
    queued_at: float
    due_at: float


def add(connection: Connection, entries: Iterable[OutboxEntry]) -> None:
    insert(connection, outbox, [entry._asdict() for entry in entries])


def next_due(
    connection: Connection, channel: str, now: float, queued_before: float | None = None
) -> OutboxEntry | None:
    """The entry that has been due for longest."""
    due = select(*(_c[name] for name in OutboxEntry._fields)).where(
        _c.channel == channel, _c.due_at <= now
    )
    if queued_before is not None:
        due = due.where(_c.queued_at < queued_before)
    row = connection.execute(due.order_by(_c.due_at, _c.number).limit(1)).first()
    return OutboxEntry(*row) if row else None


def waiting_channels(
    connection: Connection, community: str, number: int, user_id: str
) -> list[str]:
    """The channels that have yet to send someone's part of a recommendation."""
    own = select(_c.channel).filter_by(community=community, number=number)
    return sorted(connection.scalars(own.where(_c.recipient.in_(("", user_id)))))


def claim(connection: Connection, entry: OutboxEntry, until: float) -> bool:
    """Keep other workers off an entry until a time. Returns False if one got there first."""
    unchanged = outbox.update().filter_by(**_key(entry), due_at=entry.due_at)
    return bool(connection.execute(unchanged.values(due_at=until)).rowcount)


def postpone(connection: Connection, entry: OutboxEntry, due_at: float, attempts: int) -> None:
    own = outbox.update().filter_by(**_key(entry))
    connection.execute(own.values(due_at=due_at, attempts=attempts))


def remove(connection: Connection, entry: OutboxEntry) -> None:
    connection.execute(outbox.delete().filter_by(**_key(entry)))


def erase(connection: Connection, community: str, user_id: str) -> None:
    connection.execute(outbox.delete().filter_by(community=community, recipient=user_id))


def _key(entry: OutboxEntry) -> dict[str, Any]:
    return {column.name: getattr(entry, column.name) for column in outbox.primary_key}
