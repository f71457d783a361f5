"""Events that were refused, kept until an operator resubmits or discards them."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, func, select

from askwho.shared.contracts.dead_letters import DeadLetter
from askwho.shared.store import cells
from askwho.shared.store.database import in_parts, insert_new
from askwho.shared.store.schema import dead_letters

_FIELD = re.compile(
    rb"""(community|user_?id|question_?id|answer_?id)\\?["']\s*:\s*"""
    rb"""("(?:[^"\\]|\\.){0,1600}"|\\"[^"\\]{0,1600}|'[^']{0,1600}'|\d{1,256})""",
    re.IGNORECASE,
)
_UNKNOWN = "\0"


class Mentions(msgspec.Struct, frozen=True):
    """The ids in a message. It needn't be JSON, so they are found by its text."""

    communities: set[str] = set()
    users: set[str] = set()
    questions: set[str] = set()
    answers: set[str] = set()

    @classmethod
    def find(cls, message: bytes, is_cut: bool = False) -> "Mentions":
        """A message that was cut before its author's id may be anyone's."""
        found = cls()
        by_initial = {b"c": found.communities, b"u": found.users}
        by_initial |= {b"q": found.questions, b"a": found.answers}
        for name, value in _FIELD.findall(message):
            by_initial[name[:1].lower()].add(_text(value))
        if is_cut and not found.users:
            found.users.add(_UNKNOWN)
        return found

    def overlaps(self, other: "Mentions") -> bool:
        anyone = _UNKNOWN in self.users and other.users
        posts = self.questions & other.questions or self.answers & other.answers
        return bool(anyone or posts or self.users & other.users)


class Refusal(NamedTuple):
    """A dead letter, with what is stored of it and not published."""

    letter: DeadLetter
    mentions: Mentions
    history: bool = False


_decode_mentions = msgspec.msgpack.Decoder(Mentions).decode


def add(connection: Connection, refusals: Sequence[Refusal]) -> None:
    """Keep each letter once, however often its origin is read."""
    rows = [
        {
            "origin": letter.origin,
            "cause": letter.cause.replace("\0", "\ufffd"),
            "payload": letter.payload,
            "at": letter.created_at.timestamp(),
            "history": history,
            "mentions": msgspec.msgpack.encode(mentions),
        }
        for letter, mentions, history in refusals
    ]
    insert_new(connection, dead_letters, rows)


def from_history(connection: Connection) -> set[str]:
    """The origins of those that came as history."""
    return set(connection.scalars(select(dead_letters.c.origin).where(dead_letters.c.history)))


def origins_among(connection: Connection, origins: Sequence[str]) -> list[str]:
    origin = dead_letters.c.origin
    queries = (select(origin).where(origin.in_(part)) for part in in_parts(origins))
    return [found for query in queries for found in connection.scalars(query)]


def erase(connection: Connection, community: str, gone: Mentions, default_community: str) -> None:
    """Remove a community's letters that name any of these people or posts."""
    origins = []
    for origin, data in connection.execute(select(*dead_letters.c["origin", "mentions"])).all():
        mentions = cells.decode(_decode_mentions, data, "dead_letters", origin) or Mentions()
        if community in (mentions.communities or {default_community}) and mentions.overlaps(gone):
            origins.append(origin)
    remove(connection, origins)


def listed(connection: Connection) -> Iterator[DeadLetter]:
    """All of them, the oldest first."""
    ordered = (
        select(*dead_letters.c["origin", "cause", "payload", "at"])
        .order_by("at", "origin")
        .execution_options(yield_per=100)
    )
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


def _text(value: bytes) -> str:
    try:
        return str(msgspec.json.decode(value))
    except (msgspec.DecodeError, UnicodeError):
        return value.decode(errors="replace").strip("\\\"'")
