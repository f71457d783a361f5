"""Events that were refused, kept until an operator resubmits or discards them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, select

from askwho.shared.records import DeadLetter
from askwho.shared.store.database import in_parts, insert_new
from askwho.shared.store.schema import dead_letters


def add(connection: Connection, letters: Sequence[DeadLetter]) -> None:
    """Keep each letter once, however often its origin is read."""
    rows = [
        {
            "origin": letter.origin,
            "cause": letter.cause.replace("\0", "\ufffd"),
            "payload": letter.payload,
            "at": letter.created_at.timestamp(),
        }
        for letter in letters
    ]
    insert_new(connection, dead_letters, rows)


def listed(connection: Connection) -> list[DeadLetter]:
    """All of them, the oldest first."""
    rows = connection.execute(select(dead_letters).order_by("at", "origin"))
    return [
        DeadLetter(origin, cause, payload, datetime.fromtimestamp(at, UTC))
        for origin, cause, payload, at in rows
    ]


def remove(connection: Connection, origins: Sequence[str]) -> None:
    for part in in_parts(origins):
        connection.execute(dead_letters.delete().where(dead_letters.c.origin.in_(part)))
