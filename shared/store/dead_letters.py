"""Events that were refused, kept until an operator resubmits or discards them."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import msgspec
from sqlalchemy import Connection, func, select

from askwho.shared.contracts.dead_letters import DeadLetter
from askwho.shared.store.database import in_parts, insert_new
from askwho.shared.store.schema import dead_letters

_FIELD = re.compile(
    rb"""["'](community|user_id)["']\s*:\s*("(?:[^"\\]|\\.){0,1600}"|'[^']{0,1600}'|\d{1,256})"""
)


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


def listed(connection: Connection) -> Iterator[DeadLetter]:
    """All of them, the oldest first."""
    ordered = select(dead_letters).order_by("at", "origin").execution_options(yield_per=100)
    for origin, cause, payload, at in connection.execute(ordered):
        yield DeadLetter(origin, cause, payload, datetime.fromtimestamp(at, UTC))


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(dead_letters)).scalar_one()


def latest(connection: Connection, limit: int) -> list[tuple[float, str, str]]:
    """The time, origin and cause of the last few."""
    newest = select(*dead_letters.c["at", "origin", "cause"]).order_by(dead_letters.c.at.desc())
    return list(connection.execute(newest.limit(limit)))


def remove(connection: Connection, origins: Sequence[str]) -> None:
    for part in in_parts(origins):
        connection.execute(dead_letters.delete().where(dead_letters.c.origin.in_(part)))


def author(letter: DeadLetter, default_community: str) -> tuple[str, str | None]:
    """The community and the user that a letter names. It needn't be JSON, so this goes by text."""
    found = {name.decode(): _text(value) for name, value in _FIELD.findall(letter.payload)}
    return found.get("community", default_community), found.get("user_id")


def erase(connection: Connection, community: str, user_id: str, default_community: str) -> None:
    theirs = (d for d in listed(connection) if author(d, default_community) == (community, user_id))
    remove(connection, [letter.origin for letter in theirs])


def _text(value: bytes) -> str:
    try:
        return str(msgspec.json.decode(value))
    except (msgspec.DecodeError, UnicodeError):
        return value.decode(errors="replace").strip("\"'")
