"""The ledger: each question's route, the recommendations made, and who was invited."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import BindParameter, Connection, bindparam, func, or_, select

from askwho.shared.contracts.batches import Outgoing
from askwho.shared.contracts.rankings import Ranking
from askwho.shared.contracts.recommendations import decode_recommendation
from askwho.shared.contracts.verdicts import Verdicts
from askwho.shared.store.database import contains, in_parts, insert
from askwho.shared.store.schema import (
    invitations,
    leases,
    outbox,
    recommendations,
    routes,
)


@dataclass(slots=True)
class Route:
    """A question on its way through its waves."""

    question_id: str
    seq: int
    asked_at: float
    asker: str | None
    waves: int
    due_at: float | None
    model: str
    ranking: Ranking | None
    arm: str | None = None


encode = msgspec.msgpack.Encoder().encode
decode_verdicts = msgspec.msgpack.Decoder(Verdicts).decode
_decode_ranking = msgspec.msgpack.Decoder(Ranking).decode

_r, _i, _t = recommendations.c, invitations.c, routes.c
_AMONG: BindParameter[Any] = bindparam("among", expanding=True)
_ROUTES = select(*(_t[name] for name in Route.__slots__)).where(
    _t.community == bindparam("community"), _t.question_id.in_(_AMONG)
)
_ASKERS = select(_t.asker, _t.asked_at).where(
    _t.community == bindparam("community"),
    _t.asked_at.between(bindparam("start"), bindparam("end")),
    _t.asker.in_(_AMONG),
)
_MOVE = routes.update().where(_t.community == bindparam("of"), _t.question_id == bindparam("id"))


def load_routes(
    connection: Connection, community: str, question_ids: Collection[str]
) -> dict[str, Route]:
    found = {}
    for part in in_parts(list(question_ids)):
        for row in connection.execute(_ROUTES, {"community": community, "among": part}):
            route = found[row.question_id] = Route(*row)
            route.ranking = _decode_ranking(row.ranking) if row.ranking else None
    return found


def save_routes(connection: Connection, community: str, new: list[Route], old: list[Route]) -> None:
    insert(connection, routes, [_columns(route) | {"community": community} for route in new])
    if old:
        rows = [_columns(route) | {"of": community, "id": route.question_id} for route in old]
        connection.execute(_MOVE, rows)


def timers(connection: Connection, community: str) -> list[tuple[float, str]]:
    """When each unfinished route's next wave is due."""
    pending = select(_t.due_at, _t.question_id).where(
        _t.due_at.is_not(None),
        _t.community.concat("") == community,  # steers off the primary key
    )
    return list(connection.execute(pending))


def with_waves_due(connection: Connection, now: float) -> set[str]:
    return set(connection.scalars(select(_t.community).where(_t.due_at <= now)))


def asking_times(
    connection: Connection, community: str, askers: Collection[str], start: float, end: float
) -> defaultdict[str, list[float]]:
    """When these people asked the questions that count against their limit."""
    times = defaultdict(list)
    for part in in_parts(list(askers)):
        values = {"community": community, "among": part, "start": start, "end": end}
        for asker, asked_at in connection.execute(_ASKERS, values):
            times[asker].append(asked_at)
    return times


def invited(connection: Connection, community: str, question_id: str) -> set[str]:
    chosen = select(_i.user_id).filter_by(community=community, question_id=question_id)
    return set(connection.scalars(chosen))


def loads(
    connection: Connection, community: str, start: float, end: float, shadow: bool = False
) -> Counter[str]:
    """Each person's invitations from `start` until just before `end`; with `shadow`, those too."""
    sent = select(_i.user_id).where(_i.community == community, _i.at >= start, _i.at < end)
    return Counter(connection.scalars(sent if shadow else sent.where(~_i.shadow)))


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
    connection.execute(invitations.delete().filter_by(community=community, user_id=user_id))
    connection.execute(outbox.delete().filter_by(community=community, recipient=user_id))
    connection.execute(
        routes.update().filter_by(community=community, asker=user_id).values(asker=None)
    )
    pending = load_routes(connection, community, [id_ for _, id_ in timers(connection, community)])
    for route in pending.values():
        route.ranking = route.ranking and route.ranking.without({user_id})
    save_routes(connection, community, [], list(pending.values()))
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


def _columns(route: Route) -> dict[str, Any]:
    columns = {name: getattr(route, name) for name in Route.__slots__}
    columns["ranking"] = encode(route.ranking) if route.due_at is not None else None
    return columns


def _clean_verdicts(data: bytes | None, user_id: str) -> bytes | None:
    if data is None or encode(user_id) not in data:
        return data
    old = decode_verdicts(data)
    kept = [place for place, user in enumerate(old.users) if user != user_id]
    refusals = {user: rule for user, rule in old.refusals.items() if user != user_id}
    gains = old.gains and {user: gain for user, gain in old.gains.items() if user != user_id}
    users, chances = [old.users[n] for n in kept], [old.chances[n] for n in kept]
    return encode(replace(old, users=users, chances=chances, refusals=refusals, gains=gains))
