"""Who was invited to which question, and when."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from askwho.shared.store.database import insert
from askwho.shared.store.schema import communities, invitations

_i = invitations.c


class Invitation(NamedTuple):
    question_id: str
    user_id: str
    at: float


_SELECT = select(*(_i[name] for name in Invitation._fields))


def add(connection: Connection, rows: list[dict[str, Any]]) -> None:
    insert(connection, invitations, rows)


def invited(connection: Connection, community: str, question_id: str) -> set[str]:
    chosen = select(_i.user_id).filter_by(community=community, question_id=question_id)
    return set(connection.scalars(chosen))


def loads(
    connection: Connection, community: str, start: float, end: float, shadow: bool = False
) -> Counter[str]:
    """Each person's invitations from `start` until just before `end`; with `shadow`, those too."""
    sent = select(_i.user_id).where(_i.community == community, _i.at >= start, _i.at < end)
    return Counter(connection.scalars(sent if shadow else sent.where(~_i.shadow)))


def to_person(
    connection: Connection, community: str, user_id: str, start: float
) -> list[Invitation]:
    """Someone's invitations from a time on, the latest first."""
    own = _SELECT.where(_i.community == community, _i.at >= start, _i.user_id == user_id)
    return [Invitation(*row) for row in connection.execute(own.order_by(_i.at.desc()))]


def to_questions(
    connection: Connection, community: str, question_ids: Collection[str]
) -> list[Invitation]:
    """The invitations to some questions, the earliest first."""
    found = _SELECT.where(_i.community == community, _i.question_id.in_(question_ids))
    return sorted((Invitation(*row) for row in connection.execute(found)), key=lambda i: i.at)


def latest_communities(connection: Connection, limit: int) -> list[str]:
    """The communities that last invited someone."""
    community = communities.c.community
    last = select(func.max(_i.at)).where(_i.community == community).scalar_subquery()
    inviting = select(community).where(last.is_not(None)).order_by(last.desc())
    return list(connection.scalars(inviting.limit(limit)))


def erase(connection: Connection, community: str, user_id: str) -> None:
    connection.execute(invitations.delete().filter_by(community=community, user_id=user_id))
