"""The journal: every accepted event, numbered within its community, with its facts beside it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import BindParameter, Connection, Row, Select, bindparam, func, select

from askwho.shared.contracts.batches import Update
from askwho.shared.contracts.events import Answer, Event, Vote, encode_event, type_of
from askwho.shared.contracts.facts import Fact
from askwho.shared.state.threads import Thread
from askwho.shared.store.database import contains, in_parts, insert
from askwho.shared.store.schema import communities, journal, leases
from askwho.shared.time_units import HOUR

END = 2**62
"""A number later than any in the journal."""

decode_event = msgspec.json.Decoder(Event).decode
decode_facts = msgspec.msgpack.Decoder(list[Fact]).decode
encode_facts = msgspec.msgpack.Encoder().encode

_POSTS = ("question", "answer")
_LATE_SECONDS = HOUR

_c = journal.c
_OF = _c.community == bindparam("community")
_AMONG: BindParameter[Any] = bindparam("among", expanding=True)
_KEYS = select(_c.key).where(_OF, _c.key.in_(_AMONG))
_THREADS = select(_c.question_id, _c.seq, _c.at, _c.event).where(_OF, _c.question_id.in_(_AMONG))
_ANSWERS = select(_c.answer_id, _c.question_id, _c.seq, _c.at, _c.event).where(
    _OF, _c.answer_id.in_(_AMONG)
)
_LAST = select(_c.seq, _c.at, _c.clock).where(_OF).order_by(_c.seq.desc()).limit(1)
_REWRITE = journal.update().where(_c.community == bindparam("of"), _c.seq == bindparam("number"))


class Entry(NamedTuple):
    """An event at its place in the journal."""

    seq: int
    at: float
    event: Event


class Head(NamedTuple):
    """The journal's last entry."""

    seq: int = 0
    at: float = -1e18
    clock: float = -1e18


def event_columns(event: Event | None, question_id: str | None) -> dict[str, Any]:
    """The columns that follow from an entry's event, which is None once it has been erased."""
    findable = isinstance(event, Answer) or (isinstance(event, Vote) and question_id is None)
    return {
        "type": type_of(event) if event else "erased",
        "question_id": question_id,
        "answer_id": getattr(event, "answer_id", None) if findable else None,
        "user_id": getattr(event, "user_id", None),
        "event": encode_event(event) if event else None,
    }


def rewrite(connection: Connection, community: str, changes: dict[int, dict[str, Any]]) -> None:
    """Set the same columns in several entries, each given by its number."""
    if changes:
        rows = [{"of": community, "number": seq, **values} for seq, values in changes.items()]
        connection.execute(_REWRITE, rows)


def head(connection: Connection, community: str) -> Head:
    return Head(*connection.execute(_LAST, {"community": community}).first() or ())


def append(connection: Connection, rows: list[dict[str, Any]]) -> None:
    insert(connection, journal, rows)


def known_keys(connection: Connection, community: str, keys: Sequence[bytes]) -> set[bytes]:
    return {row[0] for row in _among(connection, _KEYS, community, keys)}


def entries_by_thread(
    connection: Connection, community: str, question_ids: Collection[str]
) -> dict[str, list[Entry]]:
    """Each thread's entries, in order."""
    found: dict[str, list[Entry]] = {question_id: [] for question_id in question_ids}
    for question_id, seq, at, event in _among(connection, _THREADS, community, list(found)):
        if event:
            found[question_id].append(Entry(seq, at, decode_event(event)))
    for entries in found.values():
        entries.sort()
    return found


def fold(entries: Iterable[Entry], through: int = END) -> Thread:
    """A thread as it stood after entry `through`."""
    thread = Thread()
    for seq, at, event in entries:
        if seq <= through:
            thread.apply(event, at)
    return thread


def threads(
    connection: Connection, community: str, question_ids: Collection[str]
) -> dict[str, Thread]:
    """Each thread as it stands. One of which nothing is known is empty."""
    found = entries_by_thread(connection, community, question_ids)
    return {question_id: fold(entries) for question_id, entries in found.items()}


def by_answer(
    connection: Connection, community: str, answer_ids: Collection[str]
) -> tuple[dict[str, str], defaultdict[str, list[Entry]]]:
    """The question of each known answer, and the votes that wait for each unknown one."""
    questions, waiting = {}, defaultdict(list)
    rows = _among(connection, _ANSWERS, community, list(answer_ids))
    for answer_id, question_id, seq, at, event in rows:
        if question_id:
            questions[answer_id] = question_id
        else:
            waiting[answer_id].append(Entry(seq, at, decode_event(event)))
    return questions, waiting


def is_late(row: dict[str, Any]) -> bool:
    """Whether an entry is a post that the models met well out of order."""
    return row["type"] in _POSTS and row["at"] < row["clock"] - _LATE_SECONDS


def count_late(connection: Connection, community: str, after: int) -> int:
    late = select(func.count()).where(
        _c.community == community,
        _c.seq > after,
        _c.type.in_(_POSTS),
        _c.at < _c.clock - _LATE_SECONDS,
    )
    return connection.execute(late).scalar_one()


def in_time_order(connection: Connection, community: str, through: int) -> list[int]:
    """The numbers of the entries up to one, sorted by their events' times."""
    numbers = select(_c.seq).where(_c.community == community, _c.seq <= through)
    return list(connection.scalars(numbers.order_by(_c.at, _c.seq)))


def entries(connection: Connection, community: str, numbers: Sequence[int]) -> list[Entry]:
    """These entries, in the order given, less any that were erased."""
    query = select(_c.seq, _c.at, _c.event).where(_OF, _c.seq.in_(_AMONG))
    rows = _among(connection, query, community, numbers)
    found = {seq: Entry(seq, at, decode_event(event)) for seq, at, event in rows if event}
    return [found[seq] for seq in numbers if seq in found]


def last_answered(connection: Connection, community: str, before: int) -> float | None:
    """When the latest answer was posted, among the few thousand entries before one."""
    recent = _c.seq.between(before - 5000, before)
    latest = select(func.max(_c.at)).filter_by(community=community, type="answer").where(recent)
    at: float | None = connection.scalar(latest)
    return at


def ahead_of(connection: Connection, service: str) -> list[str]:
    """The communities whose journal goes on past all that a service has delivered."""
    community = communities.c.community
    last = select(func.max(_c.seq)).where(_c.community == community).scalar_subquery()
    mark = (
        select(leases.c.published_through)
        .where(leases.c.community == community, leases.c.service == service)
        .scalar_subquery()
    )
    return list(connection.scalars(select(community).where(last > func.coalesce(mark, 0))))


def updates(
    connection: Connection, community: str, after: int, through: int, limit: int = 500
) -> list[Update]:
    """The profiler's output for the first `limit` entries in a range."""
    rows = connection.execute(
        select(_c.seq, _c.at, _c.clock, _c.history, _c.facts)
        .where(_c.community == community, _c.seq > after, _c.seq <= through)
        .order_by(_c.seq)
        .limit(limit)
    )
    return [
        Update(seq, max(at, clock), history, decode_facts(facts) if facts else [])
        for seq, at, clock, history, facts in rows
    ]


def _among(
    connection: Connection, query: Select[*tuple[Any, ...]], community: str, values: Sequence[Any]
) -> Iterator[Row[*tuple[Any, ...]]]:
    for part in in_parts(values):
        yield from connection.execute(query, {"community": community, "among": part}).all()


def entries_of_user(
    connection: Connection, community: str, user_id: str
) -> dict[int, tuple[str | None, Event]]:
    """The thread and the event of each entry that names a person, by its number."""
    own = select(_c.seq, _c.question_id, _c.event).filter_by(community=community, user_id=user_id)
    return {seq: (id_, decode_event(event)) for seq, id_, event in connection.execute(own)}


def rewrite_facts(
    connection: Connection,
    community: str,
    change: Callable[[list[Fact]], list[Fact]],
    user_id: str,
    question_ids: Collection[str],
) -> None:
    """Change the stored facts that name a person, and all those of some threads."""
    conditions = [contains(connection, _c.facts, encode_facts(user_id))]
    conditions += [_c.question_id.in_(part) for part in in_parts(sorted(question_ids))]
    for condition in conditions:
        found = select(_c.seq, _c.facts).filter_by(community=community).where(condition)
        changes = {
            seq: {"facts": encode_facts(change(decode_facts(data)))}
            for seq, data in connection.execute(found).all()
        }
        rewrite(connection, community, changes)
