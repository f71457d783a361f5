"""Each question's route: how far it is through its waves, and the ranking that they use."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import BindParameter, Connection, bindparam, select, text

from askwho.shared.contracts.rankings import Ranking
from askwho.shared.contracts.recommendations import Status
from askwho.shared.store import cells
from askwho.shared.store.database import in_parts, insert
from askwho.shared.store.schema import communities, journal, recommendations, routes
from askwho.shared.text import hashed_tags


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
    step: int = 0
    status: Status | None = None


_t = routes.c
_IS_PAUSED = text("status = 'paused'")  # a literal, for the partial index
_AMONG: BindParameter[Any] = bindparam("among", expanding=True)
_decode_ranking = msgspec.msgpack.Decoder(Ranking).decode


_ROUTES = select(*(_t[name] for name in Route.__slots__)).where(
    _t.community == bindparam("community"), _t.question_id.in_(_AMONG)
)


_ASKERS = select(_t.asker, _t.asked_at).where(
    _t.community == bindparam("community"),
    _t.asked_at.between(bindparam("start"), bindparam("end")),
    _t.asker.in_(_AMONG),
)

_LIVE_ASKERS = _ASKERS.where(
    ~select(recommendations.c.wave)
    .filter_by(community=_t.community, question_id=_t.question_id, wave=1, shadow=True)
    .exists()
)

_UPDATE = routes.update().where(_t.community == bindparam("of"), _t.question_id == bindparam("id"))


def load(connection: Connection, community: str, question_ids: Collection[str]) -> dict[str, Route]:
    found = {}
    for part in in_parts(list(question_ids)):
        for row in connection.execute(_ROUTES, {"community": community, "among": part}):
            route = found[row.question_id] = Route(*row)
            route.ranking = row.ranking and cells.decode(
                _decode_ranking, row.ranking, "routes.ranking", community, row.question_id
            )
    return found


def save(connection: Connection, community: str, new: list[Route], old: list[Route]) -> None:
    insert(connection, routes, [_columns(route) | {"community": community} for route in new])
    if old:
        rows = [_columns(route) | {"of": community, "id": route.question_id} for route in old]
        connection.execute(_UPDATE, rows)


def timers(connection: Connection, community: str) -> list[tuple[float, str]]:
    """When each unfinished route's next wave is due."""
    pending = select(_t.due_at, _t.question_id).where(
        _t.due_at.is_not(None),
        _t.community.concat("") == community,  # steers off the primary key
    )
    return list(connection.execute(pending))


def with_waves_due(connection: Connection, now: float) -> set[str]:
    return set(connection.scalars(select(_t.community).where(_t.due_at <= now)))


def paused(connection: Connection, community: str, limit: int | None = None) -> list[str]:
    """The questions that a pause holds back, the oldest first."""
    held = select(_t.question_id).where(_t.community == community, _IS_PAUSED)
    return list(connection.scalars(held.order_by(_t.asked_at).limit(limit)))


def resumable_communities(connection: Connection) -> set[str]:
    """Those that are no longer paused, and have questions that a pause held back."""
    community, mode = communities.c.community, communities.c.mode
    held = select(_t.question_id).where(_t.community == community, _IS_PAUSED)
    resumed = select(community).where(mode.is_distinct_from("paused"), held.exists())
    return set(connection.scalars(resumed))


def asking_times(
    connection: Connection,
    community: str,
    askers: Collection[str],
    start: float,
    end: float,
    shadow: bool,
) -> defaultdict[str, list[float]]:
    """When these people asked the questions that count against their limit.

    Those that were routed in shadow mode count in `shadow` mode alone.
    """
    times = defaultdict(list)
    for part in in_parts(list(askers)):
        values = {"community": community, "among": part, "start": start, "end": end}
        for asker, asked_at in connection.execute(_ASKERS if shadow else _LIVE_ASKERS, values):
            times[asker].append(asked_at)
    return times


def in_experiment(
    connection: Connection, community: str, asked_by: float
) -> tuple[list[tuple[str, str, float]], list[tuple[str, str | None, str | None, float]]]:
    """The questions that have an arm of the holdout, and their answers.

    A question is its id, its arm and its time. An answer is its question's id and asker, and its
    own author and time.
    """
    asked = (_t.community == community, _t.arm.is_not(None), _t.asked_at <= asked_by)
    answers = select(_t.question_id, _t.asker, journal.c.user_id, journal.c.at).where(
        *asked,
        journal.c.community == community,
        journal.c.question_id == _t.question_id,
        journal.c.type == "answer",
    )
    questions = select(_t.question_id, _t.arm, _t.asked_at).where(*asked)
    return list(connection.execute(questions)), list(connection.execute(answers))


def erase(connection: Connection, community: str, user_id: str) -> None:
    connection.execute(
        routes.update().filter_by(community=community, asker=user_id).values(asker=None)
    )
    rewrite_rankings(connection, community, lambda ranking: ranking.without({user_id}))


def rewrite_rankings(
    connection: Connection, community: str, change: Callable[[Ranking], Ranking]
) -> None:
    """Change the rankings that later waves will use. The notifier must be excluded first."""
    waiting = [id_ for _, id_ in timers(connection, community)] + paused(connection, community)
    changed = []
    for route in load(connection, community, waiting).values():
        if route.ranking and (ranking := change(route.ranking)) != route.ranking:
            route.ranking = ranking
            changed.append(route)
    save(connection, community, [], changed)


def without_tag_text(ranking: Ranking) -> Ranking:
    """A ranking as it is stored, so that a deleted question leaves no words in it."""
    return replace(ranking, tags=hashed_tags(ranking.tags))


def _columns(route: Route) -> dict[str, Any]:
    columns = {name: getattr(route, name) for name in Route.__slots__}
    ranking = route.ranking if route.due_at is not None or route.status == "paused" else None
    columns["ranking"] = ranking and msgspec.msgpack.encode(without_tag_text(ranking))
    return columns
