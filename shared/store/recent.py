"""Bounded reads of a community's journal, which cost the same however long its history is."""

from sqlalchemy import Connection, func, select

from askwho.shared.contracts.facts import Fact
from askwho.shared.store import journal
from askwho.shared.store.schema import journal as table

ENTRIES = 20_000
"""How far back from the journal's end "recent" can reach."""

_c = table.c


def start(connection: Connection, community: str) -> int:
    """The entry after which the recent ones begin."""
    return journal.head(connection, community).seq - ENTRIES


def facts(connection: Connection, community: str, after: int) -> list[tuple[int, Fact]]:
    """What followed from the posts and deletions after an entry, with each one's number."""
    rows = connection.execute(
        select(_c.seq, _c.facts)
        .where(_c.community == community, _c.seq > after, _c.facts.is_not(None))
        .where(_c.type.in_(("question", "answer", "delete", "erased")))
        .order_by(_c.seq)
    )
    return [
        (seq, fact) for seq, data in rows.all() for fact in journal.read_facts(data, community, seq)
    ]


def question_facts(connection: Connection, community: str, limit: int) -> list[Fact]:
    """The facts of the latest `question` events, the newest first."""
    latest = select(_c.seq, _c.facts).where(
        _c.community == community, _c.seq > start(connection, community), _c.type == "question"
    )
    rows = connection.execute(latest.order_by(_c.seq.desc()).limit(limit))
    return [fact for seq, data in rows.all() for fact in journal.read_facts(data, community, seq)]


def answer_counts(connection: Connection, community: str) -> dict[str, tuple[int, float]]:
    """For each recent answerer, how many questions they answered, and when they last did."""
    person = _c.user_id.concat("").label("person")  # steers off the index of everyone's posts
    counts = select(person, func.count(_c.question_id.distinct()), func.max(_c.at)).where(
        _c.community == community, _c.seq > start(connection, community), _c.type == "answer"
    )
    rows = connection.execute(counts.group_by(person))
    return {user_id: (count, last) for user_id, count, last in rows if user_id}
