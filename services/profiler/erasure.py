"""Takes a person out of the journal, keeping every entry's number."""

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from askwho.services.profiler.fact_extractor import FactExtractor
from askwho.services.profiler.journal_writer import deletion_of
from askwho.shared.contracts.events import Answer, Event, Question
from askwho.shared.contracts.facts import Answered, Asked, Commented, Document, Fact
from askwho.shared.store import journal
from askwho.shared.store.database import contains, in_parts
from askwho.shared.store.schema import journal as table


def erase_entries(
    connection: Connection, community: str, user_id: str, at: float
) -> tuple[list[Fact], set[str]]:
    """Blank a person's entries, and their traces in other people's.

    Returns the facts that follow for everyone else, and the ids of the questions that went.
    """
    own = connection.execute(
        select(table.c.seq, table.c.question_id, table.c.event).filter_by(
            community=community, user_id=user_id
        )
    ).all()
    events = {seq: (question_id, journal.decode_event(event)) for seq, question_id, event in own}
    posts = {_post_of(event) for _, event in events.values()} - {None}
    question_ids = sorted({question_id for question_id, _ in events.values() if question_id})
    facts: list[Fact] = []
    for question_id, entries in journal.entries_by_thread(
        connection, community, question_ids
    ).items():
        extractor = FactExtractor(question_id, journal.fold(entries))
        for seq, _, event in entries:
            # An edit needn't name its author, so the post's id decides whose text it is.
            if _post_of(event) in posts and (deletion := deletion_of(event)):
                events[seq] = (question_id, event)
                extractor.thread.apply(deletion, at)
        facts += extractor.changes(at)
    blanks = {seq: journal.event_columns(deletion_of(e), q) for seq, (q, e) in events.items()}
    journal.rewrite(connection, community, blanks)
    asked = {post[1] for post in posts if post and post[0] == "question"}
    _scrub_facts(connection, community, user_id, asked)
    return _scrubbed(facts, user_id, asked), asked


def _post_of(event: Event) -> tuple[str, str] | None:
    if isinstance(event, Question):
        return "question", event.question_id
    return ("answer", event.answer_id) if isinstance(event, Answer) else None


def _scrub_facts(connection: Connection, community: str, user_id: str, asked: set[str]) -> None:
    # An id turns up far from its owner's threads: in erasures, and where clusters are founded.
    places = [contains(connection, table.c.facts, msgspec.msgpack.encode(user_id))]
    places += [table.c.question_id.in_(part) for part in in_parts(sorted(asked))]
    for place in places:
        found = select(table.c.seq, table.c.facts).filter_by(community=community).where(place)
        changes = {
            seq: {
                "facts": journal.encode_facts(_scrubbed(journal.decode_facts(data), user_id, asked))
            }
            for seq, data in connection.execute(found).all()
        }
        journal.rewrite(connection, community, changes)


def _scrubbed(facts: list[Fact], user_id: str, asked: set[str]) -> list[Fact]:
    kept: list[Fact] = []
    for fact in facts:
        theirs = getattr(fact, "question_id", None) in asked
        if getattr(fact, "user_id", None) == user_id or (theirs and isinstance(fact, Asked)):
            continue
        if theirs and isinstance(fact, Answered):
            # It stays, so that the `Withdrawn` that follows has something to take back.
            fact = replace(
                fact, asker=None, question=Document(tags=fact.question.tags), public=False
            )
        elif isinstance(fact, Answered | Commented) and fact.asker == user_id:
            fact = replace(fact, asker=None)
        kept.append(fact)
    return kept
