"""Takes a person out of the journal, keeping every entry's number."""

from functools import partial

from msgspec.structs import replace

from askwho.services.profiler.fact_extractor import FactExtractor
from askwho.services.profiler.journal_writer import deletion_of
from askwho.shared.contracts.events import Answer, Event, Question
from askwho.shared.contracts.facts import Answered, Asked, Commented, Document, Fact
from askwho.shared.store import journal
from askwho.shared.store.database import Connection


def erase_entries(
    connection: Connection, community: str, user_id: str, at: float
) -> tuple[list[Fact], set[str]]:
    """Blank a person's entries, and their traces in other people's.

    Returns the facts that follow for everyone else, and the ids of the questions that went.
    """
    events = journal.entries_of_user(connection, community, user_id)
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
    scrub = partial(_scrubbed, user_id=user_id, asked=asked)
    journal.rewrite_facts(connection, community, scrub, user_id, asked)
    return scrub(facts), asked


def _post_of(event: Event) -> tuple[str, str] | None:
    if isinstance(event, Question):
        return "question", event.question_id
    return ("answer", event.answer_id) if isinstance(event, Answer) else None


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
