"""The ledger of recommendations, numbered within each community, each with its verdicts."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, func, or_, select

from askwho.shared.contracts.batches import Outgoing
from askwho.shared.contracts.recommendations import decode_recommendation
from askwho.shared.contracts.verdicts import Verdicts
from askwho.shared.store.database import contains, in_parts, insert
from askwho.shared.store.schema import (
    leases,
    recommendations,
)

encode = msgspec.msgpack.Encoder().encode
decode_verdicts = msgspec.msgpack.Decoder(Verdicts).decode

_r = recommendations.c


def add(connection: Connection, rows: list[dict[str, Any]]) -> None:
    insert(connection, recommendations, rows)


def record(connection: Connection, community: str, number: int) -> bytes:
    own = select(_r.record).filter_by(community=community, number=number)
    stored: bytes = connection.execute(own).scalar_one()
    return stored


def latest_questions(connection: Connection, community: str, limit: int) -> set[str]:
    """The questions of the last few recommendations."""
    latest = select(_r.question_id).filter_by(community=community).order_by(_r.number.desc())
    return set(connection.scalars(latest.limit(limit)))


def verdicts_since(
    connection: Connection, community: str, start: float
) -> Iterator[tuple[float, Verdicts]]:
    rows = connection.execute(
        select(_r.at, _r.verdicts)
        .where(_r.community == community, _r.at >= start, _r.verdicts.is_not(None))
        .order_by(_r.at, _r.number)
    )
    return ((at, decode_verdicts(verdicts)) for at, verdicts in rows)


def last_number(connection: Connection, community: str) -> int:
    return connection.scalar(select(func.max(_r.number)).filter_by(community=community)) or 0


def records_after(
    connection: Connection, community: str, number: int, limit: int = 1000
) -> tuple[int, list[Outgoing]]:
    """The next few recommendations to deliver, and the number that they reach."""
    rows = connection.execute(
        select(_r.number, _r.question_id, _r.record, _r.shadow)
        .where(_r.community == community, _r.number > number)
        .order_by(_r.number)
        .limit(limit)
    ).all()
    records = [Outgoing(row.question_id, row.record) for row in rows if not row.shadow]
    return rows[-1].number if rows else number, records


def records_of(
    connection: Connection, community: str, question_id: str
) -> list[tuple[bytes, bytes | None]]:
    """A question's recommendations as they were stored, each with its verdicts, wave by wave."""
    rows = connection.execute(
        select(_r.record, _r.verdicts)
        .filter_by(community=community, question_id=question_id)
        .order_by(_r.wave)
    )
    return list(rows)


def latest_records(connection: Connection, community: str, limit: int) -> list[bytes]:
    """A community's last few recommendations as they were stored, the newest first."""
    latest = select(_r.record).filter_by(community=community).order_by(_r.number.desc())
    return list(connection.scalars(latest.limit(limit)))


def with_records_undelivered(connection: Connection) -> set[str]:
    last = select(func.max(_r.number)).where(_r.community == leases.c.community).scalar_subquery()
    behind = select(leases.c.community).where(
        leases.c.service == "notifier", last > leases.c.published_through
    )
    return set(connection.scalars(behind))


def erase(connection: Connection, community: str, user_id: str, asked: set[str]) -> None:
    """Take a person, and every mention of the questions that they asked, out of the ledger."""
    mentions = [contains(connection, _r.verdicts, encode(user_id))]
    mentions += [
        contains(connection, _r.record, msgspec.json.encode(id_)) for id_ in (user_id, *asked)
    ]
    for part in in_parts(mentions, 100):
        found = select(_r.number, _r.record, _r.verdicts).filter_by(community=community)
        for number, record, verdicts in connection.execute(found.where(or_(*part))).all():
            connection.execute(
                recommendations.update()
                .filter_by(community=community, number=number)
                .values(
                    record=msgspec.json.encode(
                        decode_recommendation(record).without(asked, user_id)
                    ),
                    verdicts=_clean_verdicts(verdicts, user_id),
                )
            )


def _clean_verdicts(data: bytes | None, user_id: str) -> bytes | None:
    if data is None or encode(user_id) not in data:
        return data
    old = decode_verdicts(data)
    kept = [place for place, user in enumerate(old.users) if user != user_id]
    refusals = {user: rule for user, rule in old.refusals.items() if user != user_id}
    gains = old.gains and {user: gain for user, gain in old.gains.items() if user != user_id}
    users, probabilities = [old.users[n] for n in kept], [old.probabilities[n] for n in kept]
    return encode(
        replace(old, users=users, probabilities=probabilities, refusals=refusals, gains=gains)
    )
