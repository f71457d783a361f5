"""Who was chosen for which question, and the state of each invitation.

Limits, later waves, why-not, the console and the holdout all read this one state.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, select, text

from askwho.shared.contracts.recommendations import UNDELIVERED, InvitationState
from askwho.shared.store.database import in_parts, insert
from askwho.shared.store.schema import communities, invitations, outbox, routes

_i = invitations.c
_IS_QUEUED = text("state = 'queued'")  # a literal, for the partial index


class Invitation(NamedTuple):
    question_id: str
    user_id: str
    wave: int
    number: int
    """Of its recommendation."""
    at: float
    state: InvitationState
    cause: str | None = None
    """Why a message was not delivered: a rule, a question's status, or a channel's answer."""
    delivered_at: float | None = None


_SELECT = select(*(_i[name] for name in Invitation._fields))


def counted_states(on_kafka: bool, shadow: bool = False) -> tuple[InvitationState, ...]:
    """The states in which an invitation uses up a person's limit.

    On Kafka its record has been published, whatever became of it on other channels.
    """
    states: tuple[InvitationState, ...] = ("queued", "delivered")
    return states + (UNDELIVERED if on_kafka else ()) + (("shadow",) if shadow else ())


def add(connection: Connection, community: str, rows: Iterable[Invitation]) -> None:
    insert(connection, invitations, [row._asdict() | {"community": community} for row in rows])


def loads(
    connection: Connection,
    community: str,
    states: Collection[InvitationState],
    start: float,
    end: float,
    delay: float = 0,
) -> Counter[str]:
    """Each person's invitations from `start` until just before `end`.

    One that was decided up to `delay` earlier counts if it was delivered since, or still waits.
    """
    in_span = (_i.at >= start) | (_i.delivered_at >= start) | (_i.state == "queued")
    found = select(_i.user_id).where(
        _i.community == community,
        _i.at >= start - delay,
        _i.at < end,
        _i.state.in_(states),
        in_span,
    )
    return Counter(connection.scalars(found))


def to_person(
    connection: Connection, community: str, user_id: str, start: float
) -> list[Invitation]:
    """Someone's invitations from a time on, the latest first."""
    own = _SELECT.where(_i.community == community, _i.at >= start, _i.user_id == user_id)
    return _read(connection, own.order_by(_i.at.desc()))


def to_questions(
    connection: Connection, community: str, question_ids: Collection[str]
) -> list[Invitation]:
    """The invitations to some questions, the earliest first."""
    found = [
        invitation
        for part in in_parts(list(question_ids))
        for invitation in _read(
            connection, _SELECT.where(_i.community == community, _i.question_id.in_(part))
        )
    ]
    return sorted(found, key=lambda invitation: invitation.at)


def mark_delivered(
    connection: Connection, community: str, invitation: Invitation, now: float
) -> None:
    own = invitations.update().where(*_key(community, invitation), _i.state != "delivered")
    connection.execute(own.values(state="delivered", delivered_at=now))


def mark_undelivered(
    connection: Connection,
    community: str,
    invitation: Invitation,
    state: InvitationState,
    cause: str,
) -> None:
    """One message won't be sent. That ends the invitation if no other has gone or still waits."""
    own = invitations.update().where(*_key(community, invitation))
    connection.execute(own.values(cause=cause))
    connection.execute(own.where(_i.state == "queued", ~_in_outbox()).values(state=state))


def mark_published(connection: Connection, community: str, through: int) -> None:
    """The records up to a number are on Kafka, which delivers those that have no other channel."""
    published = invitations.update().where(
        _i.community == community, _IS_QUEUED, _i.number <= through, ~_in_outbox()
    )
    connection.execute(published.values(state="delivered", delivered_at=_i.at))


def reached_in_experiment(connection: Connection, community: str, asked_by: float) -> int:
    """How many questions of the holdout's `invited` arm had an invitation delivered."""
    t = routes.c
    own = select(_i.wave).where(
        _i.community == community, _i.question_id == t.question_id, _i.state == "delivered"
    )
    in_arm = t.community == community, t.arm == "invited", t.asked_at <= asked_by
    return connection.execute(
        select(func.count()).select_from(routes).where(*in_arm, own.exists())
    ).scalar_one()


def latest_communities(connection: Connection, limit: int) -> list[str]:
    """The communities that last invited someone."""
    community = communities.c.community
    last = select(func.max(_i.at)).where(_i.community == community).scalar_subquery()
    inviting = select(community).where(last.is_not(None)).order_by(last.desc())
    return list(connection.scalars(inviting.limit(limit)))


def erase(connection: Connection, community: str, user_id: str) -> None:
    connection.execute(invitations.delete().filter_by(community=community, user_id=user_id))


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Invitation]:
    return [Invitation(*row) for row in connection.execute(query)]


def _key(community: str, invitation: Invitation) -> tuple[ColumnElement[bool], ...]:
    return (
        _i.community == community,
        _i.question_id == invitation.question_id,
        _i.user_id == invitation.user_id,
        _i.wave == invitation.wave,
    )


def _in_outbox() -> ColumnElement[bool]:
    o = outbox.c
    covers = (o.recipient == "") | (o.recipient == _i.user_id)
    return (
        select(o.number).where(o.community == _i.community, o.number == _i.number, covers).exists()
    )
