"""The people of a community: who is active, and one person's record."""

import math
from collections import Counter

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, func, select

from askwho.services.gateway.console.questions import Heading, heading
from askwho.services.gateway.console.subjects import NamedCluster, NamedTopic
from askwho.shared.errors import NotFoundError
from askwho.shared.state.roster import Member
from askwho.shared.store import journal, recent
from askwho.shared.store.schema import invitations
from askwho.shared.store.schema import journal as table
from askwho.shared.time_units import DAY

LISTED = 50
LOAD_DAYS = 7
_MOST_MATCHES = 1000
_MOST_POSTS = 20_000
_SHOWN_INVITATIONS = 6
_POSTS = ("question", "answer", "comment")

_c, _i = table.c, invitations.c


class Preferences(Struct):
    """What `user` events have set. `changed_at` is the time of the latest."""

    opted_out: bool
    away_until: float | None
    daily_limit: int | None
    bot: bool
    suspended: bool
    groups: tuple[str, ...]
    interests: tuple[str, ...]
    changed_at: float | None


class Listed(Struct):
    """`answers` are among the latest entries of the journal, and `invitations` of seven days."""

    user_id: str
    name: str | None
    answers: int
    last_answer_at: float | None
    invitations: int
    preferences: Preferences


class Directory(Struct):
    now: float
    people: list[Listed]


class Invitation(Struct):
    at: float
    question: Heading


class Record(Struct):
    """`hours` counts posts by UTC hour, and `days` invitations on each of the last UTC days."""

    user_id: str
    name: str | None
    now: float
    preferences: Preferences
    answered: int
    last_post_at: float | None
    hours: list[int]
    days: list[int]
    invitations: list[Invitation]


class Profile(Struct):
    """What the topic model makes of someone's latest answers."""

    topics: list[NamedTopic]
    cluster: NamedCluster | None


def directory(connection: Connection, community: str, now: float, search: str) -> Directory:
    """Those who have answered most lately. A search also finds any name, and any whole id."""
    reach = recent.reach(connection, community)
    person = _c.user_id.concat("").label("person")  # steers off the index of everyone's posts
    rows = connection.execute(
        select(person, func.count(_c.question_id.distinct()), func.max(_c.at))
        .where(_c.community == community, _c.seq > reach, _c.type == "answer")
        .group_by(person)
    )
    answers = {user_id: (count, last) for user_id, count, last in rows if user_id}
    found = _matching(connection, community, set(answers), search) if search else set(answers)
    listed = sorted(found, key=lambda id_: (id_ != search, -answers.get(id_, (0,))[0], id_))[
        :LISTED
    ]
    roster, load = recent.roster(connection, community, listed), loads(connection, community, now)
    people = [
        Listed(id_, roster[id_].name, *answers.get(id_, (0, None)), load[id_], _shown(roster[id_]))
        for id_ in listed
    ]
    return Directory(now, people)


def loads(connection: Connection, community: str, now: float) -> Counter[str]:
    """Each person's invitations on the last `LOAD_DAYS` UTC days."""
    sent = select(_i.user_id, func.count()).where(_i.community == community, _i.at >= _since(now))
    return Counter(dict(connection.execute(sent.group_by(_i.user_id)).all()))


def record(connection: Connection, community: str, now: float, user_id: str) -> Record:
    """Raises `NotFoundError` for someone whom no event or invitation names."""
    own = select(_c.type, _c.at, _c.question_id).filter_by(community=community, user_id=user_id)
    entries = connection.execute(own.limit(_MOST_POSTS)).all()
    sent = connection.execute(
        select(_i.at, _i.question_id)
        .where(_i.community == community, _i.at >= _since(now), _i.user_id == user_id)
        .order_by(_i.at.desc())
    ).all()
    if not entries and not sent:
        raise NotFoundError(f"there is nobody called {user_id!r} in the community {community!r}")
    posts = [at for kind, at, _ in entries if kind in _POSTS]
    hours = Counter(at % DAY // 3600 for at in posts)
    days = Counter((at - _since(now)) // DAY for at, _ in sent)
    shown = sent[:_SHOWN_INVITATIONS]
    threads = journal.threads(connection, community, [id_ for _, id_ in shown])
    member = recent.roster(connection, community, [user_id])[user_id]
    return Record(
        user_id,
        member.name,
        now,
        _shown(member),
        len({question_id for kind, _, question_id in entries if kind == "answer"}),
        max(posts, default=None),
        [hours[hour] for hour in range(24)],
        [days[day] for day in range(LOAD_DAYS)],
        [Invitation(at, heading(id_, threads[id_])) for at, id_ in shown],
    )


def _matching(connection: Connection, community: str, active: set[str], search: str) -> set[str]:
    wanted = search.casefold()
    found = {user_id for user_id in active if wanted in user_id.casefold()}
    if connection.scalar(select(_c.seq).filter_by(community=community, user_id=search).limit(1)):
        found.add(search)
    # The databases fold letter case differently, and decoding every event would take too long.
    spelling = msgspec.json.encode(wanted).decode()[1:-1]
    described = select(_c.user_id, _c.event).where(_c.community == community, recent.USER_EVENTS)
    maybe = {
        user_id
        for user_id, event in connection.execute(described).all()
        if spelling in event.decode().casefold()
    }
    likeliest = sorted(maybe, key=lambda user_id: (user_id not in active, user_id))[:_MOST_MATCHES]
    roster = recent.roster(connection, community, likeliest)
    return found | {
        id_ for id_ in likeliest if wanted in f"{id_}\n{roster[id_].name or ''}".casefold()
    }


def _since(now: float) -> float:
    return (now // DAY - LOAD_DAYS + 1) * DAY


def _shown(member: Member) -> Preferences:
    return Preferences(
        member.opted_out,
        member.away_until if math.isfinite(member.away_until) else None,
        member.daily_limit,
        member.bot,
        member.suspended,
        member.groups,
        member.interests,
        member.updated_at if math.isfinite(member.updated_at) else None,
    )
