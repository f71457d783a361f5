"""The people of a community: who is active, and one person's record."""

import math
from collections import Counter
from typing import NamedTuple

from msgspec import Struct

from askwho.services.gateway.console.questions import Heading, heading
from askwho.services.gateway.console.subjects import NamedCluster, NamedTopic
from askwho.shared.contracts.recommendations import InvitationState
from askwho.shared.errors import NotFoundError
from askwho.shared.state.roster import Member
from askwho.shared.store import invitations, journal, people, recent
from askwho.shared.store.database import Connection
from askwho.shared.time_units import DAY, HOUR

LISTED = 50
LOAD_DAYS = 7
_MOST_MATCHES = 1000
_MOST_POSTS = 20_000
_SHOWN_INVITATIONS = 6
_POSTS = ("question", "answer", "comment")


class LoadView(NamedTuple):
    """Which invitations the console counts: in shadow mode the shadow ones, and else real ones."""

    now: float
    states: tuple[InvitationState, ...]

    @property
    def shadow(self) -> bool:
        return "shadow" in self.states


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


class ListedPerson(Struct):
    """`answers` are among the latest entries of the journal, and `invitations` of seven days."""

    user_id: str
    name: str | None
    answers: int
    last_answer_at: float | None
    invitations: int
    preferences: Preferences


class Directory(Struct):
    now: float
    shadow: bool
    people: list[ListedPerson]


class ShownInvitation(Struct):
    at: float
    question: Heading
    state: InvitationState


class PersonRecord(Struct):
    """`hours` counts posts by UTC hour, and `days` invitations on each of the last UTC days."""

    user_id: str
    name: str | None
    now: float
    preferences: Preferences
    answered: int
    last_post_at: float | None
    hours: list[int]
    days: list[int]
    invitations: list[ShownInvitation]
    shadow: bool


class Profile(Struct):
    """What the topic model makes of someone's latest answers."""

    topics: list[NamedTopic]
    cluster: NamedCluster | None


def directory(connection: Connection, community: str, view: LoadView, search: str) -> Directory:
    """Those who have answered most lately. A search also finds any name, and any whole id."""
    answers = recent.answer_counts(connection, community)
    found = _matching(connection, community, set(answers), search) if search else set(answers)
    listed = sorted(found, key=lambda id_: (id_ != search, -answers.get(id_, (0,))[0], id_))[
        :LISTED
    ]
    roster, load = people.roster(connection, community, listed), loads(connection, community, view)
    rows = []
    for id_ in listed:
        count, last = answers.get(id_, (0, None))
        rows.append(
            ListedPerson(id_, roster[id_].name, count, last, load[id_], _shown(roster[id_]))
        )
    return Directory(view.now, view.shadow, rows)


def loads(connection: Connection, community: str, view: LoadView) -> Counter[str]:
    """Each person's invitations on the last `LOAD_DAYS` UTC days."""
    return invitations.loads(connection, community, view.states, _since(view.now), math.inf)


def record(connection: Connection, community: str, view: LoadView, user_id: str) -> PersonRecord:
    """Raises `NotFoundError` for someone whom no event or invitation names."""
    now = view.now
    entries = people.activity(connection, community, user_id, _MOST_POSTS)
    sent = invitations.to_person(connection, community, user_id, _since(now))
    if not entries and not sent:
        raise NotFoundError(f"there is nobody called {user_id!r} in the community {community!r}")
    posts = [at for kind, at, _ in entries if kind in _POSTS]
    hours = Counter(at % DAY // HOUR for at in posts)
    days = Counter((each.at - _since(now)) // DAY for each in sent if each.state in view.states)
    shown = sent[:_SHOWN_INVITATIONS]
    threads = journal.threads(connection, community, [each.question_id for each in shown])
    member = people.roster(connection, community, [user_id])[user_id]
    return PersonRecord(
        user_id,
        member.name,
        now,
        _shown(member),
        len({question_id for kind, _, question_id in entries if kind == "answer"}),
        max(posts, default=None),
        [hours[hour] for hour in range(24)],
        [days[day] for day in range(LOAD_DAYS)],
        [
            ShownInvitation(i.at, heading(i.question_id, threads[i.question_id]), i.state)
            for i in shown
        ],
        view.shadow,
    )


def _matching(connection: Connection, community: str, active: set[str], search: str) -> set[str]:
    wanted = search.casefold()
    found = {user_id for user_id in active if wanted in user_id.casefold()}
    if people.activity(connection, community, search, limit=1):
        found.add(search)
    maybe = people.described_with(connection, community, search)
    likeliest = sorted(maybe, key=lambda user_id: (user_id not in active, user_id))[:_MOST_MATCHES]
    roster = people.roster(connection, community, likeliest)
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
