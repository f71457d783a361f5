"""The journal: every accepted event, numbered within its community, with its facts beside it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Row,
    Select,
    bindparam,
    func,
    select,
)

from askwho.shared.contracts.batches import Update
from askwho.shared.contracts.events import (
    NOBODY,
    Answer,
    Event,
    Question,
    Vote,
    encode_event,
    parse_event,
    type_of,
)
from askwho.shared.contracts.facts import Fact
from askwho.shared.state.threads import Thread
from askwho.shared.state.versions import Receipt
from askwho.shared.store import cells
from askwho.shared.store.database import contains, in_parts, insert
from askwho.shared.store.schema import communities, journal, leases
from askwho.shared.time_units import HOUR

END = 2**62
"""A number later than any in the journal."""

decode_event = msgspec.json.Decoder(Event).decode
decode_facts = msgspec.msgpack.Decoder(list[Fact]).decode
encode_facts = msgspec.msgpack.Encoder().encode


POSTS = ("question", "answer")
MOVED = "moved"
"""The type of the entries that askwho adds by itself when an answer moves to another thread."""
LATE_SECONDS = HOUR
"""A post this far behind the clock is late: it trains no model, and counts towards a rebuild."""

_RECENT_ENTRIES = 5000

_c = journal.c
_OF = _c.community == bindparam("community")
_AMONG: BindParameter[Any] = bindparam("among", expanding=True)
_KEYS = select(_c.key).where(_OF, _c.key.in_(_AMONG))
ENTRY_COLUMNS = select(*_c["seq", "at", "received_at", "history", "question_id", "event"]).where(
    _OF
)
_THREADS = ENTRY_COLUMNS.where(_c.question_id.in_(_AMONG))
_ANSWERS = ENTRY_COLUMNS.add_columns(_c.answer_id).where(_c.answer_id.in_(_AMONG))
_ASKED = select(_c.question_id).where(_OF, _c.question_id.in_(_AMONG), _c.type == "question")
_LAST = select(_c.seq, _c.at, _c.clock).where(_OF).order_by(_c.seq.desc()).limit(1)
_REWRITE = journal.update().where(_c.community == bindparam("of"), _c.seq == bindparam("number"))


class Entry(NamedTuple):
    """An event at its place in the journal."""

    seq: int
    at: float
    event: Event
    receipt: Receipt
    question_id: str | None


class Head(NamedTuple):
    """The journal's last entry."""

    seq: int = 0
    at: float = -1e18
    clock: float = -1e18

    @property
    def is_late(self) -> bool:
        return self.at < self.clock - LATE_SECONDS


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


def read_entries(
    connection: Connection, community: str, rows: Iterable[Sequence[Any]]
) -> list[Entry]:
    """Rows of `ENTRY_COLUMNS`, in the journal's order, less those that hold no event."""
    found = []
    for seq, at, received_at, history, question_id, data, *_ in rows:
        event = data and cells.decode(decode_event, data, "journal.event", community, seq)
        if event := event or stand_in(connection, community, seq):
            found.append(Entry(seq, at, event, Receipt(received_at, history), question_id))
    found.sort()
    return found


def stand_in(connection: Connection, community: str, seq: int) -> Event | None:
    """For an event that can't be read, the most private that its other columns allow."""
    columns = select(*_c["type", "question_id", "answer_id", "user_id"])
    row = connection.execute(columns.filter_by(community=community, seq=seq)).one()
    by_type: dict[str, dict[str, Any]] = {
        "question": {"title": "", "audience": NOBODY},
        "delete": {"type": "question", "audience": NOBODY},
        "user": {"opted_out": True, "groups": ()},
        "answer": {},
        "comment": {"comment_id": f"damaged-{seq}"},
        "close": {},
        "decline": {},
    }
    fields = by_type.get(row.type)
    known = {str(name): value for name, value in row._asdict().items()}
    return None if fields is None else parse_event(known | fields, community=community)


def entries_by_thread(
    connection: Connection, community: str, question_ids: Collection[str]
) -> dict[str, list[Entry]]:
    """Each thread's entries, in order."""
    found: dict[Any, list[Entry]] = {question_id: [] for question_id in question_ids}
    rows = _among(connection, _THREADS, community, list(found))
    for entry in read_entries(connection, community, rows):
        found[entry.question_id].append(entry)
    return found


def fold(entries: Iterable[Entry], through: int = END) -> Thread:
    """A thread as it stood after entry `through`."""
    thread = Thread()
    for seq, at, event, receipt, _ in entries:
        if seq <= through:
            thread.apply(event, at, receipt)
    return thread


def threads(
    connection: Connection, community: str, question_ids: Collection[str]
) -> dict[str, Thread]:
    """Each thread as it stands. One of which nothing is known is empty."""
    found = entries_by_thread(connection, community, question_ids)
    return {question_id: fold(entries) for question_id, entries in found.items()}


def asked_among(connection: Connection, community: str, question_ids: Collection[str]) -> set[str]:
    """Those of which the journal has some version."""
    return {row[0] for row in _among(connection, _ASKED, community, list(question_ids))}


def by_answer(
    connection: Connection, community: str, answer_ids: Collection[str]
) -> tuple[dict[str, str], defaultdict[str, list[Entry]]]:
    """The thread that each known answer is in now, and the votes that wait for each unknown one."""
    questions: dict[str, str] = {}
    waiting: defaultdict[str, list[Entry]] = defaultdict(list)
    for row in sorted(_among(connection, _ANSWERS, community, list(answer_ids)), key=itemgetter(0)):
        if row.question_id:
            questions[row.answer_id] = row.question_id
        else:
            waiting[row.answer_id] += read_entries(connection, community, [row])
    return questions, waiting


def entries(connection: Connection, community: str, numbers: Sequence[int]) -> list[Entry]:
    """These entries, in the order given, less any that were erased."""
    rows = _among(connection, ENTRY_COLUMNS.where(_c.seq.in_(_AMONG)), community, numbers)
    found = {entry.seq: entry for entry in read_entries(connection, community, rows)}
    return [found[seq] for seq in numbers if seq in found]


def entries_of_user(connection: Connection, community: str, user_id: str) -> list[Entry]:
    rows = connection.execute(ENTRY_COLUMNS.filter_by(user_id=user_id), {"community": community})
    return read_entries(connection, community, rows.all())


def in_time_order(connection: Connection, community: str, through: int) -> list[int]:
    """The numbers of producers' entries up to one, sorted by their events' times."""
    numbers = select(_c.seq).where(_c.community == community, _c.seq <= through, _c.type != MOVED)
    return list(connection.scalars(numbers.order_by(_c.at, _c.seq)))


def last_posts(connection: Connection, community: str, head: int, limit: int) -> list[Head]:
    """The last few questions and answers among a few thousand entries, the oldest first."""
    posts = select(_c.seq, _c.at, _c.clock).where(
        _c.community == community, _c.seq > head - _RECENT_ENTRIES, _c.type.in_(POSTS)
    )
    return [Head(*row) for row in connection.execute(posts.order_by(_c.seq.desc()).limit(limit))][
        ::-1
    ]


def last_live_questions(connection: Connection, community: str, limit: int) -> list[Question]:
    """The last few `question` events that were not history, among a few thousand entries."""
    start = head(connection, community).seq - _RECENT_ENTRIES
    live = ENTRY_COLUMNS.where(_c.seq > start, _c.type == "question", ~_c.history)
    rows = connection.execute(live.order_by(_c.seq.desc()).limit(limit), {"community": community})
    found = read_entries(connection, community, rows.all())
    return [entry.event for entry in found if isinstance(entry.event, Question)]


def read_facts(data: bytes | None, community: str, seq: int) -> list[Fact]:
    return (data and cells.decode(decode_facts, data, "journal.facts", community, seq)) or []


def rewrite_facts(
    connection: Connection,
    community: str,
    change: Callable[[list[Fact]], list[Fact]],
    *,
    naming: str | None = None,
    in_threads: Collection[str] = (),
    of_type: str | None = None,
) -> None:
    """Change the stored facts that name a person, those of some threads, and those of a type."""
    found: list[ColumnElement[bool]] = [
        _c.question_id.in_(part) for part in in_parts(sorted(in_threads))
    ]
    found += [contains(connection, _c.facts, encode_facts(naming))] if naming else []
    found += [_c.type == of_type] if of_type else []
    for condition in found:
        rows = select(_c.seq, _c.facts).filter_by(community=community).where(condition)
        changes = {
            seq: {"facts": packed}
            for seq, data in connection.execute(rows).all()
            if (packed := encode_facts(change(read_facts(data, community, seq)))) != data
        }
        rewrite(connection, community, changes)


def count_late(connection: Connection, community: str, after: int) -> int:
    late = select(func.count()).where(
        _c.community == community,
        _c.seq > after,
        _c.type.in_(POSTS),
        _c.at < _c.clock - LATE_SECONDS,
    )
    return connection.execute(late).scalar_one()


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
        Update(seq, max(at, clock), history, read_facts(facts, community, seq))
        for seq, at, clock, history, facts in rows
    ]


def _among(
    connection: Connection, query: Select[*tuple[Any, ...]], community: str, values: Sequence[Any]
) -> Iterator[Row[*tuple[Any, ...]]]:
    for part in in_parts(values):
        yield from connection.execute(query, {"community": community, "among": part}).all()
